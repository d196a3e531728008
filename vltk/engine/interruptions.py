"""Ctrl-C and SIGTERM, held back until the weights are in a state that can be saved."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_WORKER_GRACE = 20  # seconds


class Interrupted(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        self.exit_code = 128 + number


class Interruptions:
    """Within it, a signal only sets `received`. A second Ctrl-C stops at once."""

    def __init__(self) -> None:
        self.received, self._is_safe = 0, False

    def __enter__(self) -> Self:
        may_handle = threading.current_thread() is threading.main_thread()
        self._before = {n: signal.signal(n, self._note) for n in _SIGNALS if may_handle}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler or signal.SIG_DFL)

    @contextmanager
    def allowed(self) -> Iterator[None]:
        """For long work that changes no weight, which a signal may cut short."""
        self._is_safe = True
        try:
            if self.received:
                raise Interrupted(self.received)
            yield
        finally:
            self._is_safe = False

    def _note(self, number: int, _: object) -> None:
        is_insistent, self.received = self.received == number == signal.SIGINT, number
        if self._is_safe or is_insistent:
            raise Interrupted(number)


def outlive_signals(_: int) -> None:
    """For a data worker, whose death would break off the step that the trainer is finishing."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, _exit_later)


def _exit_later(*_: object) -> None:
    timer = threading.Timer(_WORKER_GRACE, os._exit, [0])
    timer.daemon = True
    timer.start()
