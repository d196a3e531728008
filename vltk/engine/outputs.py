"""The rows of `predict` and `ocr`, on stdout or in a file that a later command can resume."""

import shutil
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TextIO

from filelock import FileLock, Timeout

from vltk.console import progress, say
from vltk.data.images import ImageError, check_image
from vltk.data.seeding import seed_from
from vltk.engine.input_manifest import (
    ManifestEntry,
    RowKey,
    get_manifest_path,
    hash_image,
    hash_request,
    is_manifest,
    read_manifest_entries,
)
from vltk.engine.row_formats import Row, RowFormat, SavedRow
from vltk.errors import VltkError, name_some
from vltk.files import atomic
from vltk.output_safety import InputPaths, move_to_backup
from vltk.sample import Sample

_REWRITE_INTERVAL_SECONDS = 30  # a kill costs at most this much work on retried rows


def check_output_options(
    path: Path | None, resume: bool, suffixes: Sequence[str], sources: Sequence[str]
) -> None:
    """Refuse a wrong `--out` or `--resume`, before any input or model is read."""
    if path is None:
        if resume:
            raise VltkError("--resume needs --out FILE.")
    elif path.is_dir() or path.suffix.lower() not in suffixes:
        raise VltkError(f"--out cannot be {path}. Name a .jsonl file, or for predict a .csv.")
    else:
        InputPaths(sources).require_not_input(path, "--out")


class Output:
    """Writes one row for each of `pending_samples`, in that order, and counts the failures."""

    def __init__(self, row_format: RowFormat, samples: Sequence[Sample]) -> None:
        self.row_format = row_format
        self.pending_samples = list(samples)
        self.sample_count = len(samples)
        self.failure_count = 0
        self.stream: TextIO = sys.stdout

    @contextmanager
    def open_writer(self, title: str, batch_size: int = 1) -> Iterator[Callable[[Row], None]]:
        """Yield `write_row(row)`, which takes the next pending sample's row and shows progress."""
        samples = iter(self.pending_samples)
        is_quiet = self.stream is sys.stdout and sys.stdout.isatty()  # the rows show the progress
        row_count = len(self.pending_samples)
        with progress(title, row_count, quiet=is_quiet, batch_size=batch_size) as advance:

            def write_row(row: Row) -> None:
                sample = next(samples)
                if error := row.get("error"):
                    self.failure_count += 1
                    say(error if sample.id in error else f"{sample.id}: {error}")
                self._store_row(sample, row)
                advance(1)

            yield write_row

    def report_failures(self) -> int:
        """Print the number of failed inputs, if any, and return the exit code."""
        if not self.failure_count:
            return 0
        say(f"{self.failure_count} of {self.sample_count} inputs failed.")
        return 2 if self.failure_count == self.sample_count else 1

    def _store_row(self, sample: Sample, row: Row) -> None:
        print(self.row_format.format_row(sample, row), end="", file=self.stream, flush=True)


class FileOutput(Output):
    """A regular file. New rows are appended, and retried rows are replaced where they stand."""

    def __init__(
        self, row_format: RowFormat, samples: Sequence[Sample], path: Path, config_hash: int
    ) -> None:
        super().__init__(row_format, samples)
        self._path = path
        self._config_hash = config_hash
        keys = _number_occurrences(sample.id for sample in samples)
        self._samples = dict(zip(keys, samples, strict=True))
        self._pending_keys = iter(keys)
        self._saved_rows: dict[RowKey, SavedRow] = {}
        self._has_unsaved_retries = False
        self._last_rewrite_time = time.monotonic()

    @contextmanager
    def open_files(self, resume: bool) -> Iterator[None]:
        """Resume the file or start it again. The caller holds its lock."""
        manifest_path = get_manifest_path(self._path)
        if not (resume and self._path.exists() and self._load_saved_rows()):
            move_to_backup(self._path)
            manifest_path.unlink(missing_ok=True)
        self._rewrite_file()
        with manifest_path.open("a", encoding="ascii", newline="\n") as self._manifest:
            self.stream = _open_for_append(self._path)
            try:
                yield
            finally:
                self.stream.close()
                if self._has_unsaved_retries:
                    self._rewrite_file()

    def _store_row(self, sample: Sample, row: Row) -> None:
        key = next(self._pending_keys)
        entry = ManifestEntry(*key, hash_image(sample), hash_request(sample), self._config_hash)
        print(entry.format_line(), end="", file=self._manifest, flush=True)
        is_retry = key in self._saved_rows
        if is_retry:
            text = self.row_format.format_row(sample, row, self._saved_rows[key])
            text = text.encode(errors="backslashreplace").decode()
            self._saved_rows[key] = SavedRow(sample.id, bool(row.get("error")), text)
            self._has_unsaved_retries = True
        is_due = time.monotonic() - self._last_rewrite_time >= _REWRITE_INTERVAL_SECONDS
        # Retries come first: a rewrite after an append would drop the appended rows.
        if self._has_unsaved_retries and (is_due or not is_retry):
            self.stream.close()
            self._rewrite_file()
            self.stream = _open_for_append(self._path)
        if not is_retry:
            super()._store_row(sample, row)

    def _load_saved_rows(self) -> bool:
        """Choose the pending samples. Return False if the file must be started again."""
        entries = read_manifest_entries(self._path)
        last_id = next(reversed(entries))[0] if entries else None
        ids = {sample_id for sample_id, _ in self._samples}
        rows = self.row_format.read_rows(self._path, ids, last_id)
        if unknown_ids := {row.sample_id for row in rows if not row.has_failed} - ids - {""}:
            raise VltkError(
                f"{self._path} was not made from these inputs, so it cannot be resumed: it has "
                f"rows for {name_some(sorted(unknown_ids))}. Give those inputs too, or name a new "
                "file."
            )
        if not entries and not all(row.has_failed for row in rows):
            reason = (
                f"{self._path} has no record of the model that wrote it: "
                f"{get_manifest_path(self._path).name} is missing, or from an earlier vltk."
            )
            if self.row_format.is_editable:
                raise VltkError(f"{reason} Name a new file.")
            say(f"{reason} Every row is computed again.")
            return False
        keys = _number_occurrences(row.sample_id for row in rows)
        # The failure of an input that was since deleted or corrected has no sample any more.
        self._saved_rows = {
            key: row
            for key, row in zip(keys, rows, strict=True)
            if key in self._samples or not row.has_failed
        }
        self._require_same_inputs(entries)
        retry_keys = [key for key, row in self._saved_rows.items() if row.has_failed]
        pending_keys = retry_keys + [key for key in self._samples if key not in self._saved_rows]
        self._pending_keys = iter(pending_keys)
        self.pending_samples = [self._samples[key] for key in pending_keys]
        return True

    def _require_same_inputs(self, entries: dict[RowKey, ManifestEntry]) -> None:
        """Refuse rows of another model or request, or of another file with the same id."""
        changed_ids = []
        for key, row in self._saved_rows.items():
            if row.has_failed or key not in entries or key not in self._samples:
                continue
            entry, sample = entries[key], self._samples[key]
            if entry.config_hash != self._config_hash:
                raise VltkError(
                    f"{self._path} was made with another model or options. Name a new file."
                )
            if entry.request_hash != hash_request(sample):
                raise VltkError(
                    f"{self._path} answers another question, or has other fields or words, for "
                    f"{sample.id}. Name a new file."
                )
            if entry.image_hash and entry.image_hash != hash_image(sample):
                with suppress(ImageError):  # a file that is now missing or corrupt is no new input
                    check_image(sample.image)
                    changed_ids.append(sample.id)
        if changed_ids:
            raise VltkError(
                f"{self._path} has rows for other files named {name_some(changed_ids)}. Name a "
                "new file, or delete those rows."
            )

    def _rewrite_file(self) -> None:
        """Atomically make the file hold exactly the header and the saved rows."""
        text = self.row_format.header + "".join(row.text for row in self._saved_rows.values())
        content = text.encode(errors="surrogateescape")
        real_path = self._path.resolve()
        if not real_path.exists() or real_path.read_bytes() != content:
            with atomic(real_path) as temp_path:
                temp_path.write_bytes(content)
                if real_path.exists():
                    shutil.copymode(real_path, temp_path)
        self._has_unsaved_retries = False
        self._last_rewrite_time = time.monotonic()


@contextmanager
def open_output(
    path: Path | None,
    row_format: RowFormat,
    samples: Sequence[Sample],
    *,
    resume: bool,
    inputs: InputPaths,
    get_config: Callable[[], object],
) -> Iterator[Output]:
    """Open `path`, or stdout for None. `get_config` returns all else that determines a row."""
    with ExitStack() as stack:
        if path is None:
            yield Output(row_format, samples)
            return
        inputs.require_not_input(path, "--out")
        if path.exists() and not path.is_file():  # a pipe or a device
            output = Output(row_format, samples)
            output.stream = stack.enter_context(_open_for_append(path))
            output.stream.write(row_format.header)
            yield output
            return
        lock_path = path.with_name(f".{path.name}.lock")
        _require_own_sidecar(get_manifest_path(path), inputs, is_manifest)
        _require_own_sidecar(lock_path, inputs, _is_lock_file)
        output = FileOutput(row_format, samples, path, seed_from(get_config()))
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            stack.enter_context(FileLock(lock_path).acquire(timeout=0))
        except Timeout:
            raise VltkError(f"Another process is writing {path}.") from None
        with output.open_files(resume):
            yield output


def _require_own_sidecar(path: Path, inputs: InputPaths, is_own: Callable[[Path], bool]) -> None:
    if path in inputs or path.is_symlink() or (path.exists() and not is_own(path)):
        raise VltkError(f"--out needs {path}, which is another file. Move it, or change --out.")


def _is_lock_file(path: Path) -> bool:
    return path.is_file() and not path.stat().st_size


def _open_for_append(path: Path) -> TextIO:
    return path.open("a", encoding="utf-8", errors="backslashreplace", newline="\n")


def _number_occurrences(ids: Iterable[str]) -> list[RowKey]:
    counts: Counter[str] = Counter()
    keys = []
    for sample_id in ids:
        keys.append((sample_id, counts[sample_id]))
        counts[sample_id] += 1
    return keys
