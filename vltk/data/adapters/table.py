"""A table of labels for any task, alone or in one of Hugging Face's layouts."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from vltk.data.adapters.base import Adapter
from vltk.data.adapters.box_columns import match_columns
from vltk.data.adapters.columns import Columns, TableOptions
from vltk.data.adapters.date_serials import convert_date_serials, convert_epoch_dates
from vltk.data.adapters.named_files import NamedFiles
from vltk.data.images import has_image_suffix
from vltk.data.records import SUFFIXES, Row, json_start, read_records
from vltk.data.table_header import FILE_COLUMN, HEADER_ROW_HINT
from vltk.data.tables import SUFFIXES as SPREADSHEET_SUFFIXES
from vltk.data.tables import read_table
from vltk.errors import VltkError, name_some, prefix_errors
from vltk.sample import Sample, Split, parse, split_named

_MAX_SAMPLED_ROWS = 50
_METADATA = ("metadata.csv", "metadata.jsonl", "metadata.parquet")


class Table(Adapter):
    layout = "a CSV, spreadsheet, JSON or Parquet file, or a folder with one, or one for each split"
    Options = TableOptions
    options: TableOptions
    takes_images = True

    def recognises(self, root: Path) -> bool:
        return bool(self.data_files or _tables(root))

    def read(self, root: Path) -> Iterator[Sample]:
        tables = self.data_files or ({root: None} if root.is_file() else _tables(root))
        is_ambiguous = len(tables) > 1 and not all(tables.values()) and not self.data_files
        if not tables or is_ambiguous:
            held = name_some([table.name for table in tables]) or "no table"
            raise VltkError(f"{root} holds {held}. Give the path of the table itself.")
        samples: dict[object, Sample] = {}
        questions: Counter[object] = Counter()  # of each image, over all shards of its split
        for table, split in tables.items():
            rows = self._read_rows(table)
            if not rows:
                continue
            files = NamedFiles(table.parent, self.images)
            columns = self._assign_columns(table, rows, files)
            for place, row in rows:
                with self.problems.caught():
                    try:
                        new = _read_row(row, place, columns, files)
                    except RecursionError:
                        raise VltkError(f"{place}: brackets are nested hundreds deep.") from None
                    new.split = new.split or split
                    if (
                        old := samples.setdefault((new.split, new.id, new.question), new)
                    ) is not new:
                        self._merge(old, new, place, columns.target)
                        continue
                    if new.question and not _get_explicit_id(row, columns):
                        questions[new.split, new.id] += 1
                        new.id += f"#{questions[new.split, new.id]}"
                    self.places[new.split, new.id] = place
            if files.mismatched_cells:
                self.notes.append(
                    f"{table}: {name_some(files.mismatched_cells)} not found; files of those names "
                    "are in other directories. If the files were moved, give their directory "
                    "with --images (data.images in a recipe)."
                )
        yield from samples.values()

    def _read_rows(self, table: Path) -> list[tuple[str, Row]]:
        if table.suffix.lower() in SPREADSHEET_SUFFIXES:
            return read_table(table, self.problems, self.options)
        return read_records(table, self.problems)

    def _assign_columns(
        self, table: Path, rows: list[tuple[str, Row]], files: NamedFiles
    ) -> Columns:
        with prefix_errors(str(table)):
            columns = Columns(list(rows[0][1]), self.options, self.target)
        is_named = bool(columns.roles["image"])
        name = columns.roles["image"][0] if is_named else _find_file_column(table, rows, files)
        embedded = [each for each, cell in rows[0][1].items() if isinstance(cell, Path)]
        if embedded and "image" not in columns.mapped and name not in embedded:
            name = (match_columns(embedded, FILE_COLUMN) or embedded)[0]
        columns.set_image_column(name)
        if table.suffix.lower() in SPREADSHEET_SUFFIXES:
            if self.options.header_row is None and "image" not in columns.mapped:
                _check_header(table, rows, name, files, is_named=is_named)
            if _ends_with_summary(rows, name, files):
                location, row = rows.pop()
                with self.problems.caught():
                    raise VltkError(
                        f"{location}: '{row[name]:.40}' names no file. Delete the row if it is a "
                        "sum or a note, or write the file's name with its suffix."
                    )
            convert_date_serials([row for _, row in rows], columns.field_names)
        else:
            with prefix_errors(str(table)):
                convert_epoch_dates([row for _, row in rows], columns.field_names)
        columns.infer_formats([row for _, row in rows])
        if columns.ignored_names:
            self.notes.append(
                f"{table}: the added columns {name_some(columns.ignored_names)} are ignored. To "
                "read one as a field, list all the fields with --column fields=NAME."
            )
        return columns

    def _merge(self, old: Sample, new: Sample, place: str, target: str) -> None:
        """Rows of one image add up to one sample, and so do rows of one question."""
        if target == "fields" or old.image != new.image:
            first = self.places[old.split, old.id].rpartition(", ")[2]
            raise VltkError(f"{place}: {new.id} already has {first}.")
        if labels := getattr(new, target):
            setattr(old, target, (getattr(old, target) or []) + labels)


def _read_row(row: Row, place: str, columns: Columns, files: NamedFiles) -> Sample:
    with prefix_errors(place):
        keys = _read_labels(row, columns)
        explicit_id = _get_explicit_id(row, columns)
        image = columns.cell(row, "image")
        written = None if isinstance(image, Path) else columns.text(row, "image")
    if isinstance(image, Path):  # it was embedded
        name = image.name[:16]
        if columns.target == "fields" or columns.roles["words"]:  # equal images are not one row
            name += "-" + place.rpartition(" ")[2]
    elif written:
        name = files.name(image := files.one(written, place))
    else:
        column = columns.roles["image"][0]
        raise VltkError(f"{place}: '{column}' is empty. Name a file, or drop the row.")
    return parse(Sample, keys | {"id": explicit_id or name, "image": image}, place)


def _get_explicit_id(row: Row, columns: Columns) -> str | None:
    if columns.is_result and row.get("sample_id"):
        return str(row["sample_id"])
    if "id" in columns.mapped or columns.target == "answers":
        return columns.text(row, "id")
    return None


def _read_labels(row: Row, columns: Columns) -> Row:
    keys: Row = {"split": columns.text(row, "split")}
    if columns.target == "fields":
        keys["fields"] = columns.fields(row)
    elif columns.target == "captions":
        keys["captions"] = columns.texts(row, "captions") or None
    elif columns.target == "answers":
        if not (question := columns.text(row, "question")):
            raise VltkError("the question is empty. Write it, or drop the row.")
        keys |= {"question": question, "answers": columns.texts(row, "answers") or None}
    # Beside typed fields, a column called "words" is one of them, unless it holds a list.
    if columns.target == "words" or isinstance(columns.cell(row, "words"), list):
        keys["words"] = columns.words(row)
    return keys


def _find_file_column(table: Path, rows: Sequence[tuple[str, Row]], files: NamedFiles) -> str:
    """Return the column whose cells name files, for a table with no usual name for it."""
    rows = rows[:_MAX_SAMPLED_ROWS]
    matches = {name: [_find_files(row[name], files) for _, row in rows] for name in rows[0][1]}
    counts = {name: sum(map(bool, paths)) for name, paths in matches.items()}
    candidates = [name for name in counts if 2 * counts[name] > max(counts.values())]
    if not candidates:
        raise VltkError(
            f"No column of {table} names files in {files.folder}. Call that column 'file', or "
            "give the files' directory with --images (data.images in a recipe). If a title is "
            f"above the header, {HEADER_ROW_HINT}"
        )
    # A quantity of 1 matches 001.jpg too, so a column with suffixes is preferred.
    with_suffix = [n for n in candidates if any(has_image_suffix(str(row[n])) for _, row in rows)]
    candidates = with_suffix or candidates
    if any(matches[name] != matches[candidates[0]] for name in candidates):
        raise VltkError(
            f"{table}: each of the columns {name_some(candidates)} could name the files. Call the "
            "right one 'file', or choose it with --column image=NAME."
        )
    return candidates[0]


def _find_files(cell: object, files: NamedFiles) -> list[Path]:
    return [cell] if isinstance(cell, Path) else files.find(str(cell))


def _check_header(
    table: Path, rows: Sequence[tuple[str, Row]], name: str, files: NamedFiles, *, is_named: bool
) -> None:
    """Raise VltkError if the file column `name` suggests that the wrong row is the header."""
    if not is_named and files.find(name):
        raise VltkError(
            f"{table} seems to have no header: '{name}' in its first row names a file. Add a "
            f"header, such as 'file,caption', or {HEADER_ROW_HINT}"
        )

    first, *others = (row[name] for _, row in rows[:_MAX_SAMPLED_ROWS])
    if _is_plain_text(first, files) and any(has_image_suffix(c) or files.find(c) for c in others):
        raise VltkError(
            f"{rows[0][0]}: '{first:.40}' names no file. If this row is the header, below a title, "
            f"{HEADER_ROW_HINT}"
        )


def _ends_with_summary(rows: Sequence[tuple[str, Row]], name: str, files: NamedFiles) -> bool:
    """Return whether the last row has a word such as "Total" in the file column `name`."""
    *others, last = (row[name] for _, row in rows)
    return bool(others) and all(map(has_image_suffix, others)) and _is_plain_text(last, files)


def _is_plain_text(cell: str, files: NamedFiles) -> bool:
    """Return whether `cell` has no digit, no suffix and no file of that name."""
    return bool(cell) and not re.search(r"\d|\.\w+$", cell) and not files.find(cell)


def _tables(root: Path) -> dict[Path, Split | None]:
    """With the split that each one's name or folder gives. Those with a split win over others."""
    if root.is_file():
        is_table = root.suffix.lower() in SUFFIXES or root.name in _METADATA
        # Broken JSON too, so that reading it names the line.
        return {root: None} if is_table or json_start(root)[:1] not in (b"", b"{") else {}
    beside = sorted(root.glob("[!.~]*"))  # "~$" is Excel's lock
    tables = [path for path in beside if path.suffix.lower() in SUFFIXES or path.name in _METADATA]
    tables = tables or [path for path in beside if json_start(path).startswith(b"[")]
    splits = {path: split_named(re.sub(r"-\d+-of-\d+.*", "", path.stem)) for path in tables}
    for directory in beside:
        if directory.name == "data" or split_named(directory.name):
            metadata = [directory / name for name in _METADATA if (directory / name).is_file()]
            splits |= dict.fromkeys(metadata, split_named(directory.name))
    if any(splits.values()):
        return {path: split for path, split in splits.items() if split}
    return splits
