"""Cancels blocking streams that fall silent. A gRPC deadline would also end those that progress."""

import threading
import time
from typing import Any

_TICK = 0.05


class Watchdog:
    """Its thread runs only while streams are being waited on."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._deadlines: dict[Any, float] = {}
        self._running = False

    def watch(self, call: Any, timeout: float) -> None:
        with self._lock:
            self._deadlines[call] = time.monotonic() + timeout
            if not self._running:
                threading.Thread(target=self._patrol, name="nearwise-watchdog", daemon=True).start()
                self._running = True

    def release(self, call: Any) -> bool:
        """Stops watching a call, and returns whether it was in time."""
        with self._lock:
            return self._deadlines.pop(call, None) is not None

    def _patrol(self) -> None:
        while True:
            time.sleep(_TICK)
            with self._lock:
                if not self._deadlines:
                    self._running = False
                    return
                now = time.monotonic()
                for call in [call for call, end in self._deadlines.items() if end < now]:
                    del self._deadlines[call]
                    call.cancel()
