"""The columns that hold a word's coordinates, one number in each."""

import re
from collections.abc import Mapping, Sequence

from vltk.errors import VltkError

_EDGES = ("left", "top", "right", "bottom")
_SIZES = ("left", "top", "width", "height")
_COORDINATE = re.compile(r"[xy](\d|[ _]\w+)|\w+[ _][xy]\d?")


def find_box_columns(names: Sequence[str], mapped: Mapping[str, list[str]]) -> dict[str, str]:
    """Return the column of each role: four edges, a corner and a size, or a quadrilateral's eight.

    `names` are the columns that are not in `mapped`, the user's own mapping.

    Raises:
        VltkError: If the columns describe a box only in part, or in several ways.
    """
    explicit = {role: mapped[role][0] for role in (*_EDGES, *_SIZES) if mapped.get(role)}
    for first in (0, 1):
        corners = [f"{axis}{number}" for number in range(first, first + 4) for axis in "xy"]
        if not explicit and set(corners) <= set(names):
            return {name: name for name in corners}

    # x1 is the right edge after x0, and the left edge before x2.
    start, end = ("0", "1") if "x0" in names else ("1", "2")
    patterns = {
        "left": f"left|x[ _]?min|x{start}|x",
        "top": f"top|y[ _]?min|y{start}|y",
        "right": f"right|x[ _]?max|x{end}",
        "bottom": f"bottom|y[ _]?max|y{end}",
        "width": r"b?box[ _]w(idth)?|w|width",  # beside another, "width" is the image's
        "height": r"b?box[ _]h(eight)?|h|height",
    }
    columns = {}
    for role, pattern in patterns.items():
        if matches := match_columns(names, pattern):
            columns[role] = matches[0]
    columns |= explicit
    if "left" not in columns or "top" not in columns:
        return {}
    has_edges = "right" in columns or "bottom" in columns
    roles = _EDGES if has_edges and "width" not in explicit else _SIZES
    return {role: columns.get(role, "") for role in roles}


def check_box_columns(
    names: Sequence[str], columns: Mapping[str, str], mapped: Mapping[str, list[str]]
) -> None:
    """Raise VltkError if `columns` is incomplete, or its size may be the image's."""
    hint = "Map the box's columns, as in --column right=NAME or --column width=NAME."
    if missing := [role for role, name in columns.items() if not name]:
        raise VltkError(f"no column gives the box's {' and '.join(missing)}. {hint}")
    unused = [n for n in names if _COORDINATE.fullmatch(n) and n not in columns.values()]
    if "width" in columns and "width" not in mapped and unused:
        raise VltkError(
            f"'{columns['width']}' may be the width of the box or of the image, as the column "
            f"'{unused[0]}' looks like a coordinate too. {hint}"
        )


def parse_shape(cells: Mapping[str, str | None]) -> dict[str, object]:
    """Return a word's `box` or `polygon` from its `cells`, by the roles of `find_box_columns`."""
    if not any(list(cells.values())[:2]):
        return {}
    try:
        numbers = [float(str(cell).replace(",", ".")) for cell in cells.values()]
    except ValueError:
        raise VltkError(f"a box needs a number under each of {', '.join(cells)}.") from None
    if max(numbers) <= 1 and not all(number.is_integer() for number in numbers):
        raise VltkError("the coordinates are fractions of the image. Convert them to pixels.")
    if len(numbers) == 8:
        return {"polygon": list(zip(numbers[::2], numbers[1::2], strict=True))}
    if "width" in cells:
        left, top, width, height = numbers
        return {"box": (left, top, left + width, top + height)}
    return {"box": tuple(numbers)}


def match_columns(names: Sequence[str], patterns: str) -> list[str]:
    """Return the `names` that match the first of the "|"-separated `patterns` that any matches."""
    for pattern in patterns.split("|"):
        if matches := [name for name in names if re.fullmatch(pattern, name)]:
            return matches
    return []
