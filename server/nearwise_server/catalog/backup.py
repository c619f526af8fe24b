"""Backups: one revision of the catalog as a stream of bytes.

After `_MAGIC`, which names the format, come frames: a tag, a length (8 bytes), a checksum (4 bytes)
and a payload, with numbers little-endian. Each resource is a frame of JSON, [kind, name, settings],
and then a frame for each chunk of its checkpoint. An empty frame marks the end, so a cut shows.
"""

import json
import struct
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import count
from typing import Any

from nearwise_server.catalog.catalog import Catalog, Restored
from nearwise_server.catalog.state import Chunk, Kind, Settings, State
from nearwise_server.core.errors import (
    Damaged,
    InvalidInput,
    NotFound,
    PermissionDenied,
    Refusal,
    quote,
)
from nearwise_server.core.parallel import check_cancelled
from nearwise_server.store.chunks import checksum, decode_chunk, encode_chunk
from nearwise_server.store.schema import FORMAT

_MAGIC = b"Nearwise backup, format %4d\n"
_FRAME = struct.Struct("<cQI")
_RESOURCE, _CHUNK, _END = b"T", b"C", b"E"

# Builds a state from input that may be forged, and returns it with the settings to store.
CheckedRestore = Callable[[Kind[Any], Settings, Iterable[Chunk]], tuple[Settings, State]]


def write_backup(catalog: Catalog) -> Iterator[bytes]:
    """Works from snapshots, so writes go on meanwhile."""
    yield _MAGIC % FORMAT
    for position, (tag, payload) in enumerate(_frames(catalog)):
        yield _FRAME.pack(tag, len(payload), checksum(tag.decode(), position, data=payload))
        yield payload


def _frames(catalog: Catalog) -> Iterator[tuple[bytes, bytes]]:
    for key, version in sorted(catalog.moment().items()):
        yield _RESOURCE, json.dumps([*key, version.settings]).encode()
        for chunk in version.state.checkpoint():
            yield _CHUNK, encode_chunk(chunk)
    yield _END, b""


def restore_backup(
    catalog: Catalog,
    pieces: Iterable[bytes],
    restore: CheckedRestore,
    only: Collection[str],
    replace: bool,
    request_id: str,
) -> tuple[int, int]:
    """Restores all that is asked or nothing. Returns the revision, and the number of resources."""
    if catalog.scope.prefix:
        raise PermissionDenied("restoring needs an API key without a prefix")
    found = list(_read_resources(catalog, _Reader(pieces), restore, only))
    if missing := set(only) - {name for _, name, _, _ in found}:
        raise NotFound(f"the backup has nothing named {quote(min(missing))}")
    if len({(kind.noun, name) for kind, name, _, _ in found}) < len(found):
        raise InvalidInput("the backup lists a name twice")
    return catalog.create_all(found, replace=replace, request_id=request_id), len(found)


class _Reader:
    """Holds one checked frame at a time."""

    def __init__(self, pieces: Iterable[bytes]) -> None:
        self._pieces, self._buffer, self._positions = iter(pieces), bytearray(), count()
        if self._take(len(_MAGIC % 0)) not in [_MAGIC % each for each in range(1, FORMAT + 1)]:
            raise InvalidInput(f"this is not a Nearwise backup of format 1 to {FORMAT}")
        self.advance()

    def advance(self) -> None:
        check_cancelled()
        self.tag, length, expected = _FRAME.unpack(self._take(_FRAME.size))
        self.payload, position = self._take(length), next(self._positions)
        if expected != checksum(self.tag.decode("latin-1"), position, data=self.payload):
            raise InvalidInput(f"the backup is damaged: frame {position} fails its checksum")

    def chunks(self) -> Iterator[Chunk]:
        self.advance()
        while self.tag == _CHUNK:
            yield decode_chunk(self.payload)
            self.advance()

    def finish(self) -> None:
        if self._buffer or any(self._pieces):
            raise InvalidInput("the backup is damaged: it goes on after its end")

    def _take(self, size: int) -> bytes:
        while len(self._buffer) < size:
            if (piece := next(self._pieces, None)) is None:
                raise InvalidInput("the backup is incomplete")
            self._buffer += piece
        taken = bytes(memoryview(self._buffer)[:size])
        del self._buffer[:size]
        return taken


def _read_resources(
    catalog: Catalog, reader: _Reader, restore: CheckedRestore, only: Collection[str]
) -> Iterator[Restored]:
    while reader.tag != _END:
        subject = "an entry"
        try:
            noun, name, settings = json.loads(reader.payload)
            if not (isinstance(name, str) and isinstance(settings, dict)):
                raise Damaged("its name or settings are of the wrong type")
            subject = f"the {catalog.kinds[noun].noun} {quote(name)}"
            kind, chunks = catalog.kinds[noun], reader.chunks()
            if not only or name in only:
                yield kind, name, *restore(kind, settings, chunks)
            for _ in chunks:
                pass
        except (Damaged, InvalidInput) as error:
            raise InvalidInput(f"cannot restore {subject}: {error}") from None
        except (Refusal, MemoryError, OSError):
            raise
        except Exception as error:  # Malformed data trips over any of a dozen built-in errors.
            fault = f"it is not in the stored format ({quote(error)})"
            raise InvalidInput(f"cannot restore {subject}: {fault}") from None
    reader.finish()
