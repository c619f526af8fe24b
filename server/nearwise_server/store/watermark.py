"""The revision of a folder's last commit, in a file of 8 little-endian bytes beside the database.

It is written after each commit is on disk and before the commit is acknowledged. So the database is
never behind it unless data was lost, and workers learn from it, by one read of mapped memory,
whether another has written. It is flushed only at a clean stop: a power cut can leave it low.
"""

import mmap
import os
import struct
from contextlib import suppress
from pathlib import Path

WATERMARK_NAME = "nearwise.revision"

_REVISION = struct.Struct("<q")


def recorded_revision(folder: Path) -> int | None:
    """Returns None if the folder has no watermark."""
    try:
        data = (folder / WATERMARK_NAME).read_bytes()
    except FileNotFoundError:
        return None
    return _REVISION.unpack(data)[0] if len(data) == _REVISION.size else 0


class Watermark:
    def __init__(self, folder: Path, revision: int) -> None:
        """The caller must hold the store's write lock, here and in `record`."""
        self._file = os.open(folder / WATERMARK_NAME, os.O_RDWR | os.O_CREAT, 0o644)
        if recorded_revision(folder) != revision or not revision:
            os.pwrite(self._file, _REVISION.pack(revision), 0)
            os.ftruncate(self._file, _REVISION.size)
        self._mapped = mmap.mmap(self._file, _REVISION.size, access=mmap.ACCESS_READ)

    def read(self) -> int:
        revision: int = _REVISION.unpack_from(self._mapped)[0]
        return revision

    def record(self, revision: int) -> None:
        # A full copy-on-write file system can refuse even this, and the commit stands regardless.
        if revision != self.read():
            with suppress(OSError):
                os.pwrite(self._file, _REVISION.pack(revision), 0)

    def close(self) -> None:
        with suppress(OSError):
            os.fsync(self._file)
        os.close(self._file)
