"""A progress bar on standard error."""

import sys
import time
from typing import Self

_QUIET_SECONDS = 0.5
_REDRAW_SECONDS = 0.1
_WIDTH = 30


class Progress:
    """Shows only once work has taken a while, and clears its line at the end."""

    def __init__(self, title: str, enabled: bool | None) -> None:
        self._title = title
        self._enabled = bool(sys.stderr and sys.stderr.isatty()) if enabled is None else enabled
        self._next_draw = time.monotonic() + (0 if enabled else _QUIET_SECONDS)
        self._drawn = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._drawn:
            print(f"\r{' ' * len(self._drawn)}\r", end="", file=sys.stderr, flush=True)

    def show(self, done: int, total: int) -> None:
        if self._enabled and total and time.monotonic() >= self._next_draw:
            self._next_draw = time.monotonic() + _REDRAW_SECONDS
            bar = "#" * (_WIDTH * done // total)
            self._drawn = f"{self._title} [{bar:<{_WIDTH}}] {done:,} of {total:,}"
            print(f"\r{self._drawn}", end="", file=sys.stderr, flush=True)
