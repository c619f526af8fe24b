"""Backing up and restoring."""

import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from nearwise._errors import InvalidInput
from nearwise._inputs.scalars import check_text
from nearwise._operation import D, Handle, operation
from nearwise._transport.driver import new_request_id
from nearwise._transport.steps import Gather, Steps, Upload
from nearwise.v1 import admin_service_pb2 as pb

_PART_BYTES = 2 << 20


class Admin(Handle[D]):
    @operation
    def backup(self, path: str | os.PathLike[str]) -> Steps[int]:
        """Saves every collection and graph, as of one revision, and returns the file's size.

        A file already at `path` stays until the new one is whole and on disk.
        """
        file = Path(path)
        with TemporaryDirectory(prefix=f"{file.name}.", dir=file.parent) as folder:
            draft = Path(folder, file.name)
            draft.touch(0o600)
            with draft.open("wb") as output:

                def save(reply: pb.BackupResponse) -> None:
                    output.seek(reply.offset)  # Back to 0 if the call has started again.
                    output.write(reply.data)

                yield Gather(pb.BackupRequest(), save)
                size = output.truncate()
            _flush(draft)
            draft.replace(file)
        with suppress(OSError):  # Windows and some network file systems cannot flush a folder.
            _flush(file.parent)
        return size

    @operation
    def restore(
        self, path: str | os.PathLike[str], replace: bool = False, only: Iterable[str] | None = None
    ) -> Steps[int]:
        """Adds a backup's collections and graphs, all or none, and returns their number.

        `replace` swaps out those whose names are taken. `only` lists the names to restore.
        """
        options = pb.RestoreRequest(replace=replace, request_id=new_request_id())
        if only is not None:
            names = [only] if isinstance(only, str) else only
            options.names.extend(check_text(name, "only") for name in names)
            if not options.names:
                raise InvalidInput("only is empty; leave it out to restore everything")
        reply = yield Upload(_FileParts(Path(path), options))
        self._driver.wrote(reply.revision)
        return int(reply.count)


def _flush(path: Path) -> None:
    """Waits until a file, or a folder's list of names, is on the medium."""
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
        if sys.platform == "darwin":  # There, fsync stops at the drive's cache.
            import fcntl

            with suppress(OSError):  # Network file systems have no such call.
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    finally:
        os.close(descriptor)


class _FileParts(Sequence[pb.RestoreRequest]):
    """Reads each part as it is sent, so that a backup need not fit in this process."""

    def __init__(self, file: Path, options: pb.RestoreRequest) -> None:
        self._file, self._options = file, options
        self._starts = range(0, file.stat().st_size + 1, _PART_BYTES)

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, index: Any) -> Any:
        with self._file.open("rb") as source:
            source.seek(self._starts[index])
            part = pb.RestoreRequest(data=source.read(_PART_BYTES))
        part.MergeFrom(self._options)
        return part
