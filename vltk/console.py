"""Notices and progress. All of it goes to stderr, which leaves stdout to results."""

import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

_SECONDS_BETWEEN_LINES = 30
_ESTIMATE_WINDOW_SECONDS = 3600  # must span two batches; rich's default is 30
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def is_main_process() -> bool:
    return os.environ.get("RANK", "0") == "0"


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def say(message: str) -> None:
    if is_main_process():
        print(printable(message), file=sys.stderr, flush=True)


@contextmanager
def progress(
    title: str, total: int, done: int = 0, quiet: bool = False, batch_size: int = 1
) -> Iterator[Callable[..., None]]:
    """Yield `advance(count, note="")`: a bar on a terminal, and a line now and then in a log.

    Results that are computed `batch_size` at a time arrive in bursts, so only complete batches
    are shown. The estimate leaves out the first batch, whose time includes loading.
    """
    is_interactive = is_main_process() and sys.stderr.isatty() and not quiet
    open_display = _open_bar if is_interactive else _open_log
    completed_count = shown_count = done
    with open_display(title, total, done) as show_progress:

        def advance(count: int, note: str = "") -> None:
            nonlocal completed_count, shown_count
            completed_count += count
            if not 0 < completed_count - shown_count < batch_size or completed_count == total:
                shown_count = completed_count
                show_progress(completed_count, note)

        yield advance


@contextmanager
def _open_bar(title: str, total: int, initial_count: int) -> Iterator[Callable[[int, str], None]]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, TextColumn

    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        TextColumn("{task.fields[note]}"),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        speed_estimate_period=_ESTIMATE_WINDOW_SECONDS,
    ) as bar:
        task = bar.add_task(title, total=total, completed=initial_count, note="")
        yield lambda count, note: bar.update(task, completed=count, note=note)


@contextmanager
def _open_log(title: str, total: int, initial_count: int) -> Iterator[Callable[[int, str], None]]:
    first_time = last_line_time = time.monotonic()
    first_count = initial_count

    def show_progress(count: int, note: str) -> None:
        nonlocal first_count, first_time, last_line_time
        now = time.monotonic()
        if first_count == initial_count:
            first_count, first_time = count, now
        if count == initial_count or now - last_line_time < _SECONDS_BETWEEN_LINES:
            return
        last_line_time = now
        line = f"{title} {count}/{total}"
        if count > first_count:
            seconds_per_item = (now - first_time) / (count - first_count)
            line += f", {timedelta(seconds=round(seconds_per_item * (total - count)))} left"
        say(f"{line}  {note}".rstrip())

    yield show_progress
