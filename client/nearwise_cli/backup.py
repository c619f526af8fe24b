"""`nearwise backup` and `nearwise restore`."""

import os
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

import nearwise as nw
from nearwise._transport.steps import Steps, Stream, Upload
from nearwise.v1 import admin_service_pb2 as pb
from nearwise_cli.connection import calls_server

_PART_BYTES = 2 << 20


@calls_server
def backup(
    client: nw.Client,
    file: Annotated[Path, typer.Argument(dir_okay=False, help="Where to write the backup.")],
) -> None:
    """Save every collection and graph, as of one moment, while the server runs.

    Example: nearwise backup nightly.backup
    """
    parts = Stream(pb.BackupRequest(), lambda reply: [reply.data])
    # An older backup of this name stays until the new one is whole and on disk.
    with TemporaryDirectory(prefix=f"{file.name}.", dir=file.parent) as folder:
        draft = Path(folder, file.name)
        draft.touch(0o600)
        with draft.open("wb") as output:
            output.writelines(client._driver.iterate(parts, client._timeout))
            output.flush()
            os.fsync(output.fileno())
        draft.replace(file)
    print(f"Wrote {file.stat().st_size:,} bytes to {file}.")


@calls_server
def restore(
    client: nw.Client,
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A backup.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace those whose names are taken.")
    ] = False,
    only: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Restore just this one. Repeatable.")
    ] = None,
) -> None:
    """Add a backup's collections and graphs to a server, all or nothing.

    Example: nearwise restore nightly.backup --replace
    """

    def steps() -> Steps[pb.RestoreResponse]:
        options = pb.RestoreRequest(replace=replace, names=only)
        return (yield Upload(_FileParts(file, options)))  # type: ignore[no-any-return]

    reply = client._driver.run(steps(), client._timeout)
    print(f"Restored {reply.count:,} collections and graphs.")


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
