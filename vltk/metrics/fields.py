"""Micro F1 over (document, field, value), as SROIE's third task defines it."""

import math
import re
from collections import Counter, deque
from collections.abc import Callable, Hashable, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from vltk.metrics.tallies import Tally
from vltk.metrics.values import amount_readings, says_the_same, squeeze
from vltk.metrics.words import count_hits


class Value(NamedTuple):
    text: str
    score: float | None = None
    date: str | None = None  # the ISO date that the text was taken to mean
    number: float | None = None  # or the number


Made = Mapping[str, Sequence[Value]]
Wanted = Mapping[str, Sequence[str]]
Equal = Callable[[Value, str], bool]
_ISO_TIMESTAMP = re.compile(r"^(\d{4}-\d\d-\d\d) \d\d:\d\d[\d:.+-]*$")  # a datetime cell


def is_equal_by_value(predicted: Value, expected: str) -> bool:
    """Compare by the date or number that was predicted, where the text has several."""
    if squeeze(predicted.text) == squeeze(expected):
        return True
    expected = _ISO_TIMESTAMP.sub(r"\1", expected)
    numbers = {float(number) for number in amount_readings(expected).values()}
    if predicted.number is not None and numbers and predicted.number not in numbers:
        return False
    return says_the_same(predicted.date or predicted.text, expected)


_RULES: dict[str, Equal] = {
    "f1": lambda a, b: a.text == b,
    "f1_no_spaces": lambda a, b: "".join(a.text.split()) == "".join(b.split()),
    "f1_no_case_spaces": lambda a, b: squeeze(a.text) == squeeze(b),
    "f1_by_value": is_equal_by_value,
}
_COVERAGE = 0.8


def score_fields(made: Sequence[Made], wanted: Sequence[Wanted]) -> dict[str, float]:
    """Only fields that some reference names are scored."""
    names = list(dict.fromkeys(name for document in wanted for name in document))
    true = Counter({name: sum(len(each.get(name, ())) for each in wanted) for name in names})
    judged = {key: _judge(made, wanted, names, equal) for key, equal in _RULES.items()}
    hits = {key: sum(hit for *_, hit in rows) for key, rows in judged.items()}
    count = len(judged["f1"])
    scores = {
        "f1": f1(hits["f1"], count, true.total()),
        "precision": 100 * hits["f1"] / max(1, count),
        "recall": 100 * hits["f1"] / max(1, true.total()),
    } | {key: f1(hits[key], count, true.total()) for key in _RULES}
    if all(score is not None for _, score, _ in judged["f1"]):
        # Misses come first among equal scores, so that no order can flatter the result.
        ranked = sorted((-(score or 0), hit) for _, score, hit in judged["f1_no_spaces"])
        covered = max(1, math.ceil(_COVERAGE * true.total()))
        scores["precision_at_80"] = 100 * sum(hit for _, hit in ranked[:covered]) / covered
    for key, name in product(("f1", "f1_by_value"), names):
        own = [hit for field, _, hit in judged[key] if field == name]
        if own or true[name]:  # or there is nothing to be right or wrong about
            scores[f"{key}/{name}"] = f1(sum(own), len(own), true[name])
    return scores


def tally_fields(made: Sequence[Made], wanted: Sequence[Wanted]) -> dict[str, Tally]:
    names = list({name for document in wanted for name in document})

    def counts(found: Made, true: Wanted, equal: Equal) -> tuple[int, int, int]:
        hits = [hit for *_, hit in _judge([found], [true], names, equal)]
        return sum(hits), len(hits), sum(map(len, true.values()))

    pairs = list(zip(made, wanted, strict=True))
    return {k: Tally.f1([counts(*pair, equal) for pair in pairs]) for k, equal in _RULES.items()}


def entity_f1(made: Sequence[Sequence[Hashable]], wanted: Sequence[Sequence[Hashable]]) -> float:
    """Micro F1 over each document's entities, which match only when equal."""
    hits = sum(count_hits(a, b)[0] for a, b in zip(made, wanted, strict=True))
    return f1(hits, sum(map(len, made)), sum(map(len, wanted)))


def f1(hits: int, made: int, true: int) -> float:
    return 200 * hits / max(1, made + true)


def match[Item](
    found: Sequence[Item], true: Sequence[str], equal: Callable[[Item, str], bool]
) -> list[bool]:
    """Return which of `found` are in a maximum one-to-one matching with `true`.

    `equal` need not be transitive: "1,200" equals both "1200" and "1.2". Earlier items keep a
    match, but may be moved to another one by an augmenting path.
    """
    free_counts = Counter(true)
    owners: dict[str, list[int]] = {text: [] for text in free_counts}
    neighbors = [[text for text in free_counts if equal(item, text)] for item in found]
    saturated: set[str] = set()  # no augmenting path passes through these

    def augment_matching(start: int) -> bool:
        parents: dict[str, tuple[int, str | None]] = {}  # text -> (item, the item's current text)
        queue: deque[tuple[int, str | None]] = deque([(start, None)])
        while queue:
            item_index, current_text = queue.popleft()
            for text in neighbors[item_index]:
                if text in parents or text in saturated:
                    continue
                parents[text] = (item_index, current_text)
                if not free_counts[text]:
                    queue.extend((owner, text) for owner in owners[text])
                    continue
                free_counts[text] -= 1
                target: str | None = text
                while target is not None:
                    moved_index, source = parents[target]
                    owners[target].append(moved_index)
                    if source is not None:
                        owners[source].remove(moved_index)
                    target = source
                return True
        saturated.update(parents)
        return False

    return [augment_matching(index) for index in range(len(found))]


def _judge(
    made: Sequence[Made], wanted: Sequence[Wanted], names: Sequence[str], equal: Equal
) -> list[tuple[str, float | None, bool]]:
    rows = []
    for prediction, reference in zip(made, wanted, strict=True):
        for name in names:
            values = sorted(prediction.get(name, ()), key=lambda value: -(value.score or 0))
            hits = match(values, reference.get(name, ()), equal)
            rows += [(name, value.score, hit) for value, hit in zip(values, hits, strict=True)]
    return rows
