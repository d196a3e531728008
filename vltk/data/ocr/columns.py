"""Order the lines of a page that has columns of prose. Tables and forms keep their rows."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from statistics import median

# Lengths are in line heights.
_MIN_PROSE_WIDTH = 6
_MAX_INDENT = 2.5
_MAX_LINE_GAP, _MAX_PARAGRAPH_GAP = 1.1, 2.0
_MIN_WORD_COUNT, _MIN_UNSPACED_LENGTH = 3, 10
_MIN_BLOCK_LINES = 2
_MIN_WRAPPED_WIDTH = 0.65  # of the block's width
_MAX_NUMERIC_FRACTION = 0.2  # of the rows beside prose


@dataclass(frozen=True)
class TextLine:
    """A line's text and its box on the deskewed page. `index` identifies it to the caller."""

    index: int
    text: str
    left: float
    top: float
    right: float
    bottom: float

    @property
    def height(self) -> float:
        return self.bottom - self.top


Row = list[TextLine]


def order_lines(rows: list[Row]) -> list[TextLine]:
    """Flatten `rows`, each sorted from the left, reading side-by-side prose column by column."""
    lines: list[TextLine] = []
    next_row = 0
    for start, end, gutter in sorted(_find_column_sections(rows)):
        if end <= next_row:
            continue
        start = max(start, next_row)
        lines += [line for row in rows[next_row:start] for line in row]
        left = [[line for line in row if line.left < gutter] for row in rows[start:end]]
        right = [[line for line in row if line.left >= gutter] for row in rows[start:end]]
        is_right_to_left = _is_right_to_left([line for row in rows[start:end] for line in row])
        for column in (right, left) if is_right_to_left else (left, right):
            lines += order_lines([row for row in column if row])
        next_row = end
    return lines + [line for row in rows[next_row:] for line in row]


def _find_column_sections(rows: list[Row]) -> Iterator[tuple[int, int, float]]:
    """Yield the first row, the end row and the gutter's x for side-by-side prose blocks."""
    row_indices = {line.index: index for index, row in enumerate(rows) for line in row}
    blocks = sorted(_find_prose_blocks(rows), key=lambda block: min(line.left for line in block))
    for left, right in combinations(blocks, 2):
        left_edge = max(line.right for line in left)
        right_edge = min(line.left for line in right)
        height = median(line.height for line in left + right)
        overlap = min(left[-1].bottom, right[-1].bottom) - max(left[0].top, right[0].top)
        if left_edge >= right_edge or overlap < 1.5 * height or len(left + right) < 5:
            continue
        gutter = max((left_edge + right_edge) / 2, right_edge - height / 2)
        start = max(row_indices[left[0].index], row_indices[right[0].index])
        end = min(row_indices[left[-1].index], row_indices[right[-1].index]) + 1
        numeric_count = sum(any(map(_is_numeric, row)) for row in rows[start:end])
        if start >= end or numeric_count > _MAX_NUMERIC_FRACTION * (end - start):
            continue  # a table with wrapped descriptions
        while start > 0 and _extends_section(rows[start - 1], rows[start], gutter, height):
            start -= 1
        while end < len(rows) and _extends_section(rows[end], rows[end - 1], gutter, height):
            end += 1
        if any(line.left >= gutter for row in rows[start:end] for line in row):
            yield start, end, gutter


def _extends_section(row: Row, neighbor: Row, gutter: float, height: float) -> bool:
    """Test whether `row` belongs to the same columns as the adjacent row `neighbor`."""
    if any(line.left < gutter < line.right for line in row):
        return False
    gap = min(max(a.top - b.bottom, b.top - a.bottom) for a in row for b in neighbor)
    is_table_row = len(row) > 1 and _is_numeric(row[-1]) and not _is_prose(row[0])
    return gap < _MAX_PARAGRAPH_GAP * height and not is_table_row


def _find_prose_blocks(rows: list[Row]) -> list[list[TextLine]]:
    """Return the runs of aligned, consecutive lines that read as wrapped sentences."""
    blocks: list[list[TextLine]] = []
    open_blocks: list[list[TextLine]] = []
    for row in rows:
        for line in row:
            if _is_numeric(line):
                continue
            open_blocks = [b for b in open_blocks if line.top - b[-1].bottom < 3 * b[-1].height]
            block = next((b for b in open_blocks if _continues_block(b[-1], line)), None)
            if block is not None:
                block.append(line)
            elif _is_prose(line):
                blocks.append([line])
                open_blocks.append(blocks[-1])
    return [block for block in blocks if _is_wrapped(block)]


def _continues_block(previous: TextLine, line: TextLine) -> bool:
    height = max(previous.height, line.height)
    widths = previous.right - previous.left, line.right - line.left
    offset = min(abs(line.left - previous.left), abs(line.right - previous.right))
    return (
        -height / 2 < line.top - previous.bottom < _MAX_LINE_GAP * height
        and offset < _MAX_INDENT * height
        and max(previous.left, line.left) < min(previous.right, line.right)
        and min(previous.height, line.height) > 0.6 * height
        # A line across both columns starts another block; a paragraph's last line does not.
        and not (
            _is_prose(previous) and widths[1] > 1.8 * widths[0] and previous.text[-1].isalpha()
        )
        and not (_is_prose(line) and widths[0] > 1.8 * widths[1] and line.text[-1].isalpha())
    )


def _is_wrapped(block: list[TextLine]) -> bool:
    """Test whether the lines fill their block and break inside sentences."""
    if len(block) < _MIN_BLOCK_LINES:
        return False
    width = max(line.right for line in block) - min(line.left for line in block)
    full_count = sum(
        _is_prose(line) and line.right - line.left > _MIN_WRAPPED_WIDTH * width
        for line in block[:-1]
    )
    # A script without case has only the widths as evidence.
    continued_count = sum(
        line.text[0].isalpha() and not line.text[0].isupper() for line in block[1:]
    )
    break_count = len(block) - 1
    return full_count >= 0.6 * break_count and continued_count >= 0.3 * break_count


def _is_prose(line: TextLine) -> bool:
    if line.right - line.left < _MIN_PROSE_WIDTH * line.height or _is_numeric(line):
        return False
    uncased_count = sum(unicodedata.category(character) == "Lo" for character in line.text)
    return len(line.text.split()) >= _MIN_WORD_COUNT or uncased_count >= _MIN_UNSPACED_LENGTH


def _is_numeric(line: TextLine) -> bool:
    return sum(map(str.isdigit, line.text)) > sum(map(str.isalpha, line.text)) / 2


def _is_right_to_left(lines: list[TextLine]) -> bool:
    classes = [unicodedata.bidirectional(character) for line in lines for character in line.text]
    return classes.count("R") + classes.count("AL") > classes.count("L")
