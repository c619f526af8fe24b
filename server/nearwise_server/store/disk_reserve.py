"""A file that only holds disk space, which is given up when deleting data needs room to write."""

import os
from pathlib import Path

RESERVE_NAME = "nearwise.reserve"


class DiskReserve:
    """The caller must hold the store's write lock."""

    def __init__(self, folder: Path) -> None:
        self._file = os.open(folder / RESERVE_NAME, os.O_RDWR | os.O_CREAT, 0o644)

    def hold(self, size: int) -> None:
        """Holds at least so many bytes, or raises `OSError`."""
        while (held := os.fstat(self._file).st_size) < size:
            if hasattr(os, "posix_fallocate"):
                os.posix_fallocate(self._file, held, size - held)
            else:
                os.pwrite(self._file, bytes(size - held), held)

    def release(self) -> None:
        os.ftruncate(self._file, 0)

    def close(self) -> None:
        os.close(self._file)
