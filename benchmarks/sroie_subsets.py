"""Subsets of SROIE: python benchmarks/sroie_subsets.py SROIE OUT [RUN]

OUT gets values.csv, a table of the first 100 training receipts and the test ones. With RUN, it also
gets the references and that run's predictions for the test receipts whose company is not in train.
"""

import csv
import re
import sys
from pathlib import Path

from vltk import Sample
from vltk.data.dataset import open_dataset
from vltk.files import json_line, read_json_lines, write_text

FIELDS = ("company", "date", "address", "total")


def company(sample: Sample) -> str:
    return re.sub(r"\W", "", sample.field_values()["company"][0]).casefold()


if __name__ == "__main__":
    root, out, *run = map(Path, sys.argv[1:])
    splits = open_dataset(root, "sroie").splits()
    out.mkdir(parents=True, exist_ok=True)
    with (out / "values.csv").open("w", encoding="utf-8", newline="") as file:
        chosen = splits["train"][:100] + splits["test"]
        rows = [[s.image, s.split, *map((s.fields or {}).get, FIELDS)] for s in chosen]
        csv.writer(file).writerows([["file", "split", *FIELDS], *rows])
    if run:
        known = set(map(company, splits["train"]))
        new = {s.id: s.fields for s in splits["test"] if company(s) not in known}
        references = ({"id": name, "fields": fields} for name, fields in new.items())
        made = (r for _, r in read_json_lines(run[0] / "predictions-test.jsonl") if r["id"] in new)
        write_text(out / "new-references.jsonl", "".join(map(json_line, references)))
        write_text(out / "new-predictions.jsonl", "".join(map(json_line, made)))
