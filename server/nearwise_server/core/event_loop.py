"""Keeps slow work off the event loop, on which the quickest calls are answered."""

from contextvars import ContextVar

on_event_loop: ContextVar[bool] = ContextVar("on_event_loop", default=False)


class NeedsThread(BaseException):
    """Makes a read start again on a thread. Not an `Exception`, so nothing takes it for a fault."""


def require_thread() -> None:
    """Call this before work that may block or take long, such as building an index."""
    if on_event_loop.get():
        raise NeedsThread
