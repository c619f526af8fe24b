"""The server that `local` starts for one process."""

import importlib.util
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import weakref
from contextlib import ExitStack
from pathlib import Path

from nearwise._errors import Error, Unavailable

_READY = "listening on "
_HTTP_READY = "HTTP on "
_STOP_SECONDS = 30


class PrivateServer:
    """A child process on a loopback port, behind a random key. It ends when its stdin closes."""

    def __init__(self, path: str | os.PathLike[str] | None, *, http: bool = False) -> None:
        if importlib.util.find_spec("nearwise_server") is None:
            raise Error(
                "nw.local() needs the server, which nearwise-client leaves out. Install the "
                "nearwise distribution in its place, or reach a server with nw.connect()."
            )
        temporary = tempfile.mkdtemp(prefix="nearwise-") if path is None else None
        store = Path(temporary or path or "").absolute()
        self.api_key = secrets.token_urlsafe(32)
        process = subprocess.Popen(
            _command(store) + (["--http", "127.0.0.1:0"] if http else []),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "NEARWISE_API_KEY": self.api_key},
            text=True,
            # Ctrl-C in a notebook or a shell is meant for the call, not for the server.
            start_new_session=True,
        )
        # Closed first: gRPC logs a warning when a server leaves a channel that is still open.
        self.channels = ExitStack()
        self._finalize = weakref.finalize(
            self, _stop, process, self.channels, temporary, os.getpid()
        )
        assert process.stdout is not None
        line = process.stdout.readline()
        if not line.startswith(_READY):
            self._finalize()
            raise Unavailable(f"the private server on {store} did not start; see its error above")
        self.address = line.removeprefix(_READY).strip()
        self.url = process.stdout.readline().removeprefix(_HTTP_READY).strip() if http else None

    def close(self) -> None:
        self._finalize()


def _command(store: Path | str) -> list[str]:
    options = ["--listen", "127.0.0.1:0", "--store", str(store), "--private"]
    return [sys.executable, "-P", "-m", "nearwise_server", *options]


def _stop(
    process: "subprocess.Popen[str]", channels: ExitStack, temporary: str | None, owner: int
) -> None:
    if os.getpid() != owner:
        return
    channels.close()
    # A forked child may hold stdin open, so closing it is not enough.
    process.terminate()
    try:
        process.communicate(timeout=_STOP_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.communicate()
    if temporary is not None:
        shutil.rmtree(temporary, ignore_errors=True)
