"""Runs a command beside a throwaway server on loopback, whose address is in NEARWISE_SERVER."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def serving(store: Path | str, listen: str = "127.0.0.1:0") -> Iterator[str]:
    """Runs a server that needs no API key, and gives its address."""
    options = ["--listen", listen, "--store", str(store), "--private"]
    with subprocess.Popen(
        [sys.executable, "-m", "nearwise_server", *options],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={name: value for name, value in os.environ.items() if name != "NEARWISE_API_KEY"},
        text=True,
    ) as process:
        assert process.stdout is not None
        announcement = process.stdout.readline()
        if not announcement:
            raise RuntimeError("the server did not start; see its error above")
        yield announcement.split()[-1]


def main() -> None:
    with tempfile.TemporaryDirectory() as store, serving(store) as address:
        status = subprocess.call(sys.argv[1:], env={**os.environ, "NEARWISE_SERVER": address})
    sys.exit(status)


if __name__ == "__main__":
    main()
