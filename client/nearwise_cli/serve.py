"""`nearwise serve`."""

from pathlib import Path
from typing import Annotated, Any

import typer


def _option(name: str, text: str, metavar: str | None = None) -> Any:
    variable = f"NEARWISE_{name.upper().replace('-', '_')}"
    return typer.Option(f"--{name}", envvar=variable, help=text, metavar=metavar)


def serve(
    listen: Annotated[str, _option("listen", "Where to listen.", "HOST:PORT")] = "127.0.0.1:50051",
    store: Annotated[Path, _option("store", "The data folder.", "DIR")] = Path("nearwise-data"),
    api_key: Annotated[str | None, _option("api-key", "A key that may do anything.", "KEY")] = None,
) -> None:
    """Run a server.

    Example: nearwise serve --store ./nearwise-data
    """
    # Imported late, so that the other commands start quickly.
    from nearwise_server.rpc import server
    from nearwise_server.settings import ServerSettings

    server.serve(ServerSettings(listen=listen, store=store, api_key=api_key))
