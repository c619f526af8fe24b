"""Keeps the process under its memory limit, by refusing work before it starts."""

import ctypes
import threading
from pathlib import Path

import psutil

from nearwise_server.core.errors import LimitExceeded, Overloaded

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
_DEFAULT_SHARE = 0.8


class MemoryGuard:
    """Goes by the resident size, so that indexes, caches and running calls all count."""

    def __init__(self, limit: int | None = None) -> None:
        self.limit = limit or int(_machine_bytes() * _DEFAULT_SHARE)
        self._process = psutil.Process()
        self._reserved = 0
        self._lock = threading.Lock()

    def require(self, size: int = 0) -> int:
        """Refuses unless there is room for `size` more bytes. Returns the room left after them."""
        used = self._process.memory_info().rss
        if used + size > self.limit:
            need = f" and this call needs about {size >> 20:,} MiB more" if size else ""
            raise LimitExceeded(
                f"the server uses {used >> 20:,} MiB of memory{need}, "
                f"above its limit of {self.limit >> 20:,} MiB"
            )
        return self.limit - used - size

    def reserve(self, held: int, wanted: int) -> None:
        """Raises a call's reservation, which keeps others from counting on the same room."""
        room = self.require(wanted)
        with self._lock:
            if self._reserved - held > room:
                raise Overloaded("other calls hold the memory that this one needs")
            self._reserved += wanted - held

    def release(self, held: int) -> None:
        with self._lock:
            self._reserved -= held


def return_freed_memory() -> None:
    """glibc keeps freed memory for itself until asked, and the limit would go on counting it."""
    if psutil.LINUX and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def _machine_bytes() -> int:
    total: int = psutil.virtual_memory().total
    cap = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else "max"
    return total if cap == "max" else min(total, int(cap))
