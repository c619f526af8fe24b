"""The kept text of a collection, in a scratch file so that it takes no heap.

The log is the only truth. Each process copies the text that it reads or writes into a nameless
file of its own, which vanishes with the collection or the process.
"""

import os
import resource
import tempfile
import threading
import weakref
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

import numpy as np

from nearwise_server.core.arrays import Ints, offsets_of
from nearwise_server.items.batch import Text
from nearwise_server.jit.kernel_cache import cache_root

# The size of an item that has no text.
NO_TEXT = -1
# Up to this much waits in memory, so a small collection needs no file and a small write no I/O.
_BUFFER_BYTES = 256 << 10
# No UTF-8 has these bytes. One ends each field, and the other stands for a field that is missing.
_END_OF_FIELD, _MISSING = b"\xff", b"\xfe"


class TextFile:
    """Append-only bytes, which all snapshots of a collection share. Any thread may read.

    An item's text is known by its extent: a row of an array that holds a start and a size.
    """

    _folder: Path | None = None

    def __init__(self, fields: Sequence[str] = ()) -> None:
        self.fields = fields  # The names of the texts that make up an item, if there are several.
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()
        self._state = 0, bytearray()  # How many bytes are in the file, and those that follow.

    @classmethod
    def keep_in(cls, folder: Path | None) -> None:
        """Makes later files in a folder, or else in the cache's. Each of them stays open."""
        cls._folder = folder
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        with suppress(ValueError, OSError):  # macOS may refuse its own hard limit.
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))

    @property
    def size(self) -> int:
        written, buffer = self._state
        return written + len(buffer)

    def append(self, data: bytes, sizes: Ints) -> Ints:
        """Adds texts that lie back to back, and returns their extents."""
        extents = np.empty((len(sizes), 2), np.int64)
        extents[:, 0], extents[:, 1] = offsets_of(np.maximum(sizes, 0))[:-1], sizes
        with self._lock:
            extents[:, 0] += self.size
            self._state[1].extend(data)
            if len(self._state[1]) > _BUFFER_BYTES:
                # On a full disk the text stays in memory, so that the server can still start.
                with suppress(OSError):
                    self._flush()
        return extents

    def read(self, extents: Ints) -> bytes:
        """Returns texts back to back. Neighbours in the file are read together."""
        if len(extents) == 1:
            start, size = extents[0].tolist()
            return self._between(start, start + size) if size > 0 else b""
        starts, sizes = extents[extents[:, 1] > 0].T
        if not len(starts):
            return b""
        stops = starts + sizes
        apart = starts[1:] != stops[:-1]
        runs = starts[np.append(True, apart)].tolist(), stops[np.append(apart, True)].tolist()
        return b"".join(map(self._between, *runs))

    def texts(self, extents: Ints) -> list[Text]:
        written, descriptor = self._state[0], self._file.fileno() if self._file else -1
        parts = [
            os.pread(descriptor, size, start)
            if 0 < size <= written - start
            else self._between(start, start + max(size, 0))
            for start, size in zip(*extents.T.tolist(), strict=True)
        ]
        texts: list[Text] = list(map(decoded if self.fields else bytes.decode, parts))
        for row in (extents[:, 1] == NO_TEXT).nonzero()[0].tolist():
            texts[row] = None
        return texts

    def _between(self, start: int, stop: int) -> bytes:
        written, buffer = self._state
        tail = buffer[max(start - written, 0) : max(stop - written, 0)]
        if start >= written or self._file is None:
            return bytes(tail)
        return os.pread(self._file.fileno(), min(stop, written) - start, start) + tail

    def _flush(self) -> None:
        if self._file is None:
            folder = self._folder or cache_root()
            self._file = tempfile.TemporaryFile(buffering=0, dir=folder)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        written, buffer = self._state
        count = os.pwrite(self._file.fileno(), buffer, written)
        self._state = written + count, buffer[count:]


def encoded(texts: Sequence[Text]) -> tuple[bytes, Ints]:
    """Returns texts back to back, and the size of each. This is the stored format."""
    if set(map(type, texts)) == {str} and (joined := "".join(texts)).isascii():  # type: ignore[arg-type]
        return joined.encode(), np.fromiter(map(len, texts), np.int64, len(texts))  # type: ignore[arg-type]
    parts = [text.encode() if isinstance(text, str) else _encoded_fields(text) for text in texts]
    sizes = np.fromiter(map(len, parts), np.int64, len(parts))
    if None in texts:
        sizes[[text is None for text in texts]] = NO_TEXT
    return b"".join(parts), sizes


def _encoded_fields(fields: tuple[str | None, ...] | None) -> bytes:
    parts = [_MISSING if text is None else text.encode() for text in fields or ()]
    return _END_OF_FIELD.join([*parts, b""])


def decoded(data: bytes) -> Text:
    if not data.endswith(_END_OF_FIELD):
        return data.decode()
    return tuple(
        None if part == _MISSING else part.decode() for part in data[:-1].split(_END_OF_FIELD)
    )


def no_extents(count: int) -> Ints:
    return np.full((count, 2), NO_TEXT)
