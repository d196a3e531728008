"""`vltk bench leaderboard`: each paper's figures beside ours."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from statistics import fmean
from typing import Any

from vltk.bench.rows import Row, all_rows
from vltk.files import PathLike, read_json, shipped_folder
from vltk.report.tables import as_markdown, as_text

RESULT = "result.json"
_ABOUT = ("protocol", "ocr", "encoder", "hardware", "minutes", "commit")
_MARKS = {"paper": "", "small": "SMALL SCALE: ", "synthetic": "SYNTHETIC: ", "tiny": "TINY: "}
Entry = dict[str, Any]


def leaderboard(runs: PathLike | None = None) -> list[Entry]:
    """An entry for each row. Results that `vltk bench run` left in `runs` replace the shipped."""
    return [entry_for(row, _result_of(row, runs)) for row in all_rows().values()]


def _result_of(row: Row, runs: PathLike | None) -> Mapping[str, Any] | None:
    if runs and (own := Path(runs).expanduser() / row.name / RESULT).is_file():
        return dict(read_json(own))
    shipped = shipped_folder("benchmarks") / "results" / f"{row.result}.json"
    return {"seeds": [read_json(shipped)], "changed": []} if row.result else None


def entry_for(row: Row, result: Mapping[str, Any] | None) -> Entry:
    entry = {"row": row.name, "paper": row.figure, "ours": None}
    entry |= row.model_dump(include={"benchmark", "setting", "scale", "metric", "split", "source"})
    entry |= {"recipe": " then ".join(stage.recipe for stage in row.chain), "note": row.note}
    if result is None:
        hours = row.gpu_hours
        rounded = float(f"{hours:.2g}")
        cost = f"not run: about {rounded:,g} GPU hours of arithmetic" if hours else "not run"
        return entry | {"status": row.unavailable or cost, "gpu_hours": hours}
    if result.get("tiny"):
        row, entry = row.model_copy(update={"scale": "tiny"}), entry | {"scale": "tiny"}
    records = result["seeds"]
    scores, first = [record["metrics"][row.split] for record in records], records[0]
    values = [each[row.metric] for each in scores if row.metric in each]
    model, known = first["recipe"]["model"], scores[0] or first["metrics"]["val"]
    encoders = (model.get(key) for key in ("encoder", "text_encoder", "text_model"))
    return entry | {
        "ours": fmean(values) if values else None,
        "ours_by_seed": values,
        "status": f"verdict {row.verdict(scores, result['changed'])}",
        "protocol": known["protocol"],
        "ocr": known.get("ocr", known["words"]),
        "encoder": " + ".join(filter(None, encoders)),
        "hardware": f"{first['processor']}, {first['processes']} x {first['threads']} threads, "
        + first["precision"],
        "minutes": round(fmean(record["seconds"] for record in records) / 60),
        "commit": first["commit"] or f"vltk {first['vltk']}",
    }


def as_page(entries: Sequence[Entry], markdown: bool = False) -> str:
    table, mark = (as_markdown, "## ") if markdown else (as_text, "")
    parts = []
    for benchmark, group in _by_benchmark(entries):
        header = ["row", "setting", "metric", "paper", "ours", "status"]
        parts += [mark + benchmark, table([header, *map(_scores, group)])]
        if measured := [each for each in group if "commit" in each]:
            about = [[str(each[key]) for key in ("row", *_ABOUT)] for each in measured]
            parts.append(table([["row", *_ABOUT], *about]))
        origins = [[e["row"], e["recipe"], f"{e['source']} {e['note']}".strip()] for e in group]
        parts.append(table([["row", "recipe", "source and notes"], *origins]))
    return "\n\n".join(parts) + "\n"


def _by_benchmark(entries: Sequence[Entry]) -> Iterator[tuple[str, list[Entry]]]:
    order = list(dict.fromkeys(each["benchmark"] for each in entries))
    ordered = sorted(entries, key=lambda each: order.index(each["benchmark"]))
    return ((name, list(group)) for name, group in groupby(ordered, lambda e: e["benchmark"]))


def _scores(entry: Entry) -> list[str]:
    scale = _MARKS[entry["scale"]]
    paper = "" if entry["paper"] is None else f"{entry['paper']:g}"
    ours = "" if entry["ours"] is None else f"{entry['ours']:.1f}"
    metric = f"{entry['split']} {entry['metric']}"
    return [entry["row"], scale + entry["setting"], metric, paper, ours, entry["status"]]
