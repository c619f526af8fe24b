"""What the operating system and the C allocator say and do about memory."""

import ctypes
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import psutil

_LIBC = ctypes.CDLL(None) if psutil.LINUX else None
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_ARENAS = 8


def available_bytes(root: Path = Path("/")) -> int:
    """Returns the machine's memory, or the least limit of any cgroup that holds this process."""
    return min([psutil.virtual_memory().total, *_cgroup_limits(root)])


def _cgroup_limits(root: Path) -> Iterator[int]:
    """Containers and systemd units are both cgroups, of version 1 or 2."""
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers:
            mount, file = "sys/fs/cgroup", "memory.max"
        elif "memory" in controllers.split(","):
            mount, file = "sys/fs/cgroup/memory", "memory.limit_in_bytes"
        else:
            continue
        # A container may see its own group at the top of the mount, whatever the group's name.
        own = PurePosixPath(group.lstrip("/"))
        for folder in (own, *own.parents):
            if (limit := _read(root / mount / folder / file).strip()).isdigit():
                yield int(limit)


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""


def return_freed_memory() -> None:
    """glibc keeps freed memory for itself until asked, and the limit would go on counting it."""
    if trim := getattr(_LIBC, "malloc_trim", None):
        trim(0)


def cap_idle_heap(size: int) -> None:
    """Bounds the freed memory at the top of glibc's arenas, which no trim gives back."""
    if mallopt := getattr(_LIBC, "mallopt", None):
        each = min(max(size // _ARENAS, 2 << 20), 64 << 20)
        mallopt(_M_ARENA_MAX, _ARENAS)
        mallopt(_M_TRIM_THRESHOLD, each)
        mallopt(_M_MMAP_THRESHOLD, max(each // 2, 4 << 20))
