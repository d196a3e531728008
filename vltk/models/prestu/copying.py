"""The page's text as tokens, and a guide that lets the decoder write only what stands there."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from vltk.data.layout import Layout
from vltk.models.prestu.spelling import Spelling

_FARTHEST_JUMP = 4  # lines that a value may go on in, as an address does down a column


class PageTokens(NamedTuple):
    inside: list[list[int]]  # for each unit that fits the input
    opening: list[list[int]]  # the same, as at the start of a value: with a space before it
    lines: list[int]

    @classmethod
    def of(cls, layout: Layout, spelling: Spelling, case: Callable[[str], str] = str) -> PageTokens:
        page = cls([], [], [unit.line for unit in layout.units])
        for unit in layout.units:
            text = case(unit.text)
            page.opening.append(spelling.encode_word(text))
            page.inside.append(
                page.opening[-1] if unit.spaced else spelling.encode_word(text, False)
            )
        return page

    def first(self, count: int) -> PageTokens:
        return PageTokens(self.inside[:count], self.opening[:count], self.lines[:count])

    def spell(self, span: Sequence[int]) -> list[int]:
        tokens: list[int] = []
        for at, unit in enumerate(span):
            tokens += (self.inside if at and span[at - 1] == unit - 1 else self.opening)[unit]
        return tokens


class _Path(NamedTuple):
    units: tuple[int, ...]
    rest: tuple[int, ...]  # the last unit's tokens that are still to be written


class Copied(NamedTuple):
    values: tuple[tuple[int, ...], ...] = ()  # the units of those that are complete
    paths: tuple[_Path, ...] = ()  # each place that the current one may be from


class CopyGuide:
    def __init__(
        self,
        page: PageTokens,
        spelling: Spelling,
        optional: bool = False,
        repeated: bool = False,
        allowed_units: Collection[int] | None = None,
    ) -> None:
        self.page, self.spelling, self.optional, self.repeated = page, spelling, optional, repeated
        self.allowed_units = allowed_units
        lines = page.lines
        self.line_starts = [at for at in range(1, len(lines)) if lines[at] != lines[at - 1]]
        self.next_lines = {start - 1: place for place, start in enumerate(self.line_starts)}

    def start(self) -> Copied:
        return Copied()

    def choices(self, state: Copied) -> dict[int, Copied]:
        page, paths = self.page, defaultdict(list)
        used = {unit for value in state.values for unit in value}

        def enter(units: tuple[int, ...], unit: int, tokens: Sequence[int]) -> None:
            if unit not in used and (self.allowed_units is None or unit in self.allowed_units):
                paths[tokens[0]].append(_Path((*units, unit), tuple(tokens[1:])))

        if not state.paths:
            # Of equal texts, the first after the last value is meant.
            after = state.values[-1][-1] + 1 if state.values else 0
            for unit in (*range(after, len(page.lines)), *range(after)):
                enter((), unit, page.opening[unit])
        for units, rest in state.paths:
            if rest:
                paths[rest[0]].append(_Path(units, rest[1:]))
            elif (unit := units[-1] + 1) < len(page.lines):
                enter(units, unit, page.inside[unit])
        whole = [units for units, rest in state.paths if not rest]
        for units in whole:
            if (line := self.next_lines.get(units[-1])) is not None:
                for unit in self.line_starts[line + 1 : line + _FARTHEST_JUMP]:
                    enter(units, unit, page.opening[unit])

        choices = {token: Copied(state.values, tuple(each)) for token, each in paths.items()}
        done = Copied((*state.values, *whole[:1]))
        if whole or not choices or (self.optional and state == Copied()):
            choices[self.spelling.end] = done
        if whole and self.repeated:
            choices[self.spelling.separator] = done
        return choices
