"""`nearwise backup` and `nearwise restore`."""

from pathlib import Path
from typing import Annotated

import typer

import nearwise as nw
from nearwise_cli.connection import calls_server


@calls_server
def backup(
    client: nw.Client,
    file: Annotated[Path, typer.Argument(dir_okay=False, help="Where to write the backup.")],
) -> None:
    """Save every collection and graph, as of one moment, while the server runs.

    Example: nearwise backup nightly.backup
    """
    print(f"Wrote {client.backup(file):,} bytes to {file}.")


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
    print(f"Collections and graphs restored: {client.restore(file, replace, only or None):,}.")
