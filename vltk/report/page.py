"""`report.html`: one offline file with a run's scores, curves, examples and recipe."""

import io
from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from vltk.files import read_json, read_json_lines, read_text, write_text
from vltk.report.tables import format_value, side_by_side

_STYLE = """
body { font: 15px system-ui, sans-serif; max-width: 62em; margin: 2em auto; padding: 0 1em }
td, th { padding: .15em 1.5em .15em 0; text-align: left }
svg { width: 290px; margin: 0 1em 1em 0; font-size: 11px }
section { display: grid; grid-template-columns: repeat(auto-fill, minmax(26em, 1fr)); gap: 1.5em }
figure { margin: 0 }
figcaption, pre { white-space: pre-wrap; overflow-wrap: anywhere }
img { max-width: 100%; max-height: 32em }
"""
_LONGEST_SIDE, _LONGEST_TEXT = 1000, 600


class Example(NamedTuple):
    group: str
    title: str
    predicted: str
    true: str
    picture: Image.Image


def write_report(
    folder: Path, metrics: Mapping[str, Mapping[str, Any]], examples: Iterable[Example]
) -> None:
    figures = "".join(
        f"<h2>{group} on validation</h2><section>{''.join(map(_figure, members))}</section>"
        for group, members in groupby(examples, lambda example: example.group)
    )
    log = [row for _, row in read_json_lines(folder / "log.jsonl")]
    names = dict.fromkeys(
        key for row in log for key in row if key not in ("step", "epoch", "seconds")
    )
    curves = (_curve(name, [(r["step"], r[name]) for r in log if name in r]) for name in names)
    setting = [[key, format_value(value)] for key, value in read_json(folder / "run.json").items()]
    title = escape(folder.name)
    write_text(
        folder / "report.html",
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title>'
        f"<style>{_STYLE}</style><h1>{title}</h1>"
        f"<h2>Scores</h2>{_table(side_by_side(metrics))}"
        f"{figures}<h2>Curves</h2>{''.join(curves)}"
        f"<h2>Setting</h2>{_table(setting)}"
        f"<h2>Recipe</h2><pre>{escape(read_text(folder / 'recipe.yaml'))}</pre></html>\n",
    )


def _figure(example: Example) -> str:
    picture, file = example.picture, io.BytesIO()
    picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    picture.save(file, "JPEG", quality=80)
    title, predicted, true = (escape(text[:_LONGEST_TEXT]) for text in example[1:4])
    return (
        f'<figure><img alt="{title}" src="data:image/jpeg;base64,'
        f'{b64encode(file.getvalue()).decode()}"><figcaption><b>{title}</b>\n'
        f"<i>Predicted</i>\n  {predicted}\n<i>True</i>\n  {true}</figcaption></figure>"
    )


def _table(rows: Sequence[Sequence[str]]) -> str:
    cells = ("".join(f"<td>{escape(cell)}</td>" for cell in row) for row in rows)
    return f"<table>{''.join(f'<tr>{row}</tr>' for row in cells)}</table>"


def _curve(name: str, points: Sequence[tuple[int, float]]) -> str:
    last, values = points[-1][0], [value for _, value in points]
    low, high = min(values), max(values)
    line = " ".join(
        f"{60 + 235 * step / last:.1f},{150 - 120 * (value - low) / (high - low or 1):.1f}"
        for step, value in [points[0], *points]  # twice, so that a single point shows
    )
    return (
        f'<svg viewBox="0 0 300 175"><text x="60" y="15" font-weight="bold">{escape(name)}</text>'
        '<path d="M60 25V155H295" fill="none" stroke="#aaa"/>'
        f'<polyline points="{line}" fill="none" stroke="#2563eb" stroke-width="2" '
        'stroke-linecap="round"/><g text-anchor="end">'
        f'<text x="57" y="34">{high:.3g}</text><text x="57" y="154">{low:.3g}</text>'
        f'<text x="295" y="170">step {last}</text></g></svg>'
    )
