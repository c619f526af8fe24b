"""The options of every command that calls a server."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, wraps
from pathlib import Path
from typing import Annotated, Any, Concatenate

import typer

import nearwise as nw
from nearwise_cli.failure import CommandError

# Long enough for a server that was started a moment ago.
_RETRY_SECONDS = 3
_option = partial(typer.Option, rich_help_panel="Connection")
_pem_file = partial(_option, exists=True, dir_okay=False, metavar="FILE")


@contextmanager
def _connect(
    server: Annotated[
        str, _option(envvar="NEARWISE_SERVER", metavar="ADDRESS", help="The server to call.")
    ] = "localhost:50051",
    api_key: Annotated[
        str | None,
        _option(
            envvar="NEARWISE_API_KEY",
            metavar="KEY",
            help="Prefer the variable: other users can see arguments.",
        ),
    ] = None,
    timeout: Annotated[
        float,
        _option(envvar="NEARWISE_TIMEOUT", metavar="SECONDS", help="The longest wait for a reply."),
    ] = 600,
    tls: Annotated[
        bool, _option("--tls", envvar="NEARWISE_TLS", help="Use TLS with the usual authorities.")
    ] = False,
    tls_ca: Annotated[
        Path | None, _pem_file(envvar="NEARWISE_TLS_CA", help="Use TLS and trust this authority.")
    ] = None,
    client_cert: Annotated[
        Path | None, _pem_file(envvar="NEARWISE_CLIENT_CERT", help="A certificate for mutual TLS.")
    ] = None,
    client_key: Annotated[
        Path | None, _pem_file(envvar="NEARWISE_CLIENT_KEY", help="That certificate's key.")
    ] = None,
) -> Iterator[nw.Client]:
    secure = tls or tls_ca or client_cert or client_key
    security = nw.Tls(tls_ca, client_cert, client_key) if secure else False
    try:
        with nw.connect(server, api_key, timeout, tls=security, retry_for=_RETRY_SECONDS) as client:
            yield client
    except nw.Unavailable as error:
        if error.reason:  # The server itself said why.
            raise
        remedy = "start one with `nearwise serve`, or name another with --server"
        detail = "" if "refused" in str(error).lower() else f" ({error})"
        raise CommandError(f"no server answers at {server}: {remedy}{detail}") from error


def calls_server(command: Callable[Concatenate[nw.Client, ...], None]) -> Callable[..., None]:
    """Gives a command the connection options, and a client as its first argument."""
    shared = inspect.signature(_connect).parameters
    own = list(inspect.signature(command).parameters.values())[1:]

    @wraps(command)
    def connected(**arguments: Any) -> None:
        with _connect(**{name: arguments.pop(name) for name in shared}) as client:
            command(client, **arguments)

    # Typer reads a command's options from its signature.
    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*own, *shared.values())]
    vars(connected)["__signature__"] = inspect.Signature(parameters)
    return connected
