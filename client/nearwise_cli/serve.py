"""`nearwise serve`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer


def _option(name: str, text: str, metavar: str | None = None, **checks: Any) -> Any:
    variable = f"NEARWISE_{name.upper().replace('-', '_')}"
    return typer.Option(f"--{name}", envvar=variable, help=text, metavar=metavar, **checks)


def _file(name: str, text: str) -> Any:
    return _option(name, text, "FILE", exists=True, dir_okay=False)


def serve(
    listen: Annotated[str, _option("listen", "Where to listen.", "HOST:PORT")] = "127.0.0.1:50051",
    store: Annotated[
        str, _option("store", "The data folder, or a postgresql:// URL.", "DIR|URL")
    ] = "nearwise-data",
    http: Annotated[
        str | None, _option("http", "Also serve JSON and the console here.", "HOST:PORT")
    ] = None,
    http_origins: Annotated[
        str | None, _option("http-origins", "Let web pages of these origins call.", "URL,URL")
    ] = None,
    api_key: Annotated[
        str | None, _option("api-key", "A key that may do anything. Prefer the variable.", "KEY")
    ] = None,
    keys_file: Annotated[
        Path | None, _file("keys-file", "Keys with their scopes, in TOML.")
    ] = None,
    allow_anonymous: Annotated[
        bool, _option("allow-anonymous", "Listen beyond loopback even without a key.")
    ] = False,
    tls_cert: Annotated[Path | None, _file("tls-cert", "The server's certificate chain.")] = None,
    tls_key: Annotated[Path | None, _file("tls-key", "That certificate's key.")] = None,
    tls_client_ca: Annotated[
        Path | None, _file("tls-client-ca", "Require client certificates from this authority.")
    ] = None,
    max_memory_mib: Annotated[
        int | None,
        _option("max-memory-mib", "Refuse to grow past this.", "N", min=1, show_default="80%"),
    ] = None,
    max_calls: Annotated[
        int, _option("max-calls", "Turn away calls beyond this many at once.", "N", min=1)
    ] = 128,
    drain_seconds: Annotated[
        float, _option("drain-seconds", "How long calls may go on after SIGTERM.", "N", min=0)
    ] = 20,
    workers: Annotated[
        int, _option("workers", "Serve from this many processes. Needs Linux.", "N", min=1)
    ] = 1,
    ray: Annotated[
        str | None, _option("ray", "Keep items on this Ray cluster, or `local`.", "ADDRESS")
    ] = None,
    shards: Annotated[
        int | None, _option("shards", "Spread items over this many Ray actors.", "N", min=1)
    ] = None,
    metrics: Annotated[
        str | None, _option("metrics", "Serve Prometheus metrics here.", "HOST:PORT")
    ] = None,
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], _option("log-level", "debug logs each call.")
    ] = "info",
) -> None:
    """Run a server.

    Example: nearwise serve --store ./nearwise-data
    """
    options = dict(locals())
    # Imported late, so that the other commands start quickly.
    from nearwise_server.app import process
    from nearwise_server.core.settings import ServerSettings

    process.serve(ServerSettings(**options))
