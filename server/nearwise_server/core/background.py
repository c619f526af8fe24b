"""The thread behind every background task: it repeats a step, survives failures and stops fast."""

import logging
import threading
from collections.abc import Callable
from contextvars import copy_context

from nearwise_server.core.errors import Cancelled, CannotStart, Refusal
from nearwise_server.core.parallel import caller_is_waiting, check_cancelled

# Does some work, and returns the seconds until its next run, or None to sleep until woken.
LoopStep = Callable[[], float | None]

_RETRY_SECONDS = 0.5

_log = logging.getLogger(__name__)


class BackgroundLoop:
    """A step that raises is logged and retried. Inside a step, `check_cancelled` sees `stop`."""

    def __init__(self, task: str) -> None:
        """`task` completes the log message "cannot ...", as in "follow the store"."""
        self.fault = ""  # Why the last step failed, if it did.
        self._task = task
        self._woken, self._stopping = threading.Event(), threading.Event()
        self._thread: threading.Thread | None = None

    @property
    def is_stopping(self) -> bool:
        return self._stopping.is_set()

    def start(self, step: LoopStep, first_pause: float | None = 0) -> None:
        arguments = step, first_pause
        self._thread = threading.Thread(None, self._run, self._task, arguments, daemon=True)
        self._thread.start()

    def wake(self) -> None:
        """Runs the step now, or once more if it is running."""
        if not self._woken.is_set():
            self._woken.set()

    def rest(self, seconds: float) -> None:
        """Sleeps within a step, deaf to `wake`. Raises `Cancelled` if the loop is stopped."""
        self._stopping.wait(seconds)
        check_cancelled()

    def stop(self) -> None:
        self._stopping.set()
        self._woken.set()
        if self._thread:
            self._thread.join()

    def _run(self, step: LoopStep, pause: float | None) -> None:
        caller_is_waiting.set(lambda: not self.is_stopping)
        while not self.is_stopping:
            self._woken.wait(pause)
            self._woken.clear()
            if not self.is_stopping:
                pause = self._attempt(step)

    def _attempt(self, step: LoopStep) -> float | None:
        try:
            pause = copy_context().run(step)
        except Cancelled:
            return _RETRY_SECONDS
        except Exception as error:
            if repr(error) != self.fault:  # A lasting fault is logged once.
                is_bug = not isinstance(error, Refusal | CannotStart)
                _log.error("cannot %s: %s", self._task, str(error), exc_info=is_bug)
            self.fault = repr(error)
            return _RETRY_SECONDS
        if self.fault:
            _log.info("can %s again", self._task)
        self.fault = ""
        return pause
