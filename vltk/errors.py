"""The error for mistakes that a user can mend, and help in wording it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches


class VltkError(Exception):
    """A problem with the user's input. The command line prints it without a traceback."""


class Problems:
    """Faults of single rows. The first is raised, unless they are to be collected."""

    def __init__(self, collect: bool = False) -> None:
        self.collect = collect
        self.found: list[str] = []

    @contextmanager
    def caught(self, place: str = "") -> Iterator[None]:
        try:
            yield
        except VltkError as error:
            if not self.collect:
                raise
            self.found.append(f"{place}: {error}" if place else str(error))


@contextmanager
def prefix_errors(location: str) -> Iterator[None]:
    """Put `location` before the message of any VltkError."""
    try:
        yield
    except VltkError as error:
        raise VltkError(f"{location}: {error}") from None


def suggest(word: str, known: Iterable[str], otherwise: str = "", prefix: str = "") -> str:
    """Name the known word nearest to a mistyped one, or all of them when none is near."""
    choices = sorted(known)
    if close := get_close_matches(word, choices, n=1):
        return f"Did you mean '{prefix}{close[0]}'?"
    return otherwise or f"Choose from: {', '.join(choices)}."


def name_some(names: Sequence[str], most: int = 5) -> str:
    """List the first few names and count the rest."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def explain(error: Exception) -> str:
    """For one input's row: an error that nothing foresaw must not cost the other rows."""
    foreseen = isinstance(error, VltkError)
    return str(error) if foreseen else f"{type(error).__name__}: {first_line(error)}"


def first_line(error: BaseException) -> str:
    """A library's error, short enough to quote inside one of ours."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)
