"""Scores as rows of text, for the terminal and for the report."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from vltk.console import printable

_MARKUP = re.compile(r"[\\|<\[*`]")


def format_value(value: object) -> str:
    if isinstance(value, list):
        return " ".join(map(str, value))
    return f"{value:.2f}" if isinstance(value, float) else str(value)


def move_metric_first(scores: Mapping[str, Any], metric: str | None) -> dict[str, Any]:
    """Return `scores` with `metric` first, then its per-field keys, then the remaining keys."""
    keys = sorted(scores, key=lambda key: (key != metric, not key.startswith(f"{metric}/")))
    return {key: scores[key] for key in keys}


def side_by_side(columns: Mapping[str, Mapping[str, Any]]) -> list[list[str]]:
    """A header, then a row for each key. Empty columns are left out."""
    filled = {name: column for name, column in columns.items() if column}
    keys = dict.fromkeys(key for column in filled.values() for key in column)
    rows = [[key, *(format_value(c.get(key, "")) for c in filled.values())] for key in keys]
    return [["", *filled], *rows]


def as_markdown(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the header. Cells stay text."""
    header, *body = ([_MARKUP.sub(r"\\\g<0>", " ".join(c.split())) for c in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body))


def as_text(rows: Sequence[Sequence[str]]) -> str:
    """Aligned columns. Nothing is cut, however narrow the terminal."""
    rows = [[printable(cell).replace("\n", "\\n") for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows)
