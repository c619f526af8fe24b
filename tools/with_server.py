"""Runs a command beside a throwaway server on loopback, whose address is in NEARWISE_SERVER.

NEARWISE_URL is where it serves HTTP.
"""

import itertools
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
    with _announcing(store, "--listen", listen) as addresses:
        yield next(addresses)


@contextmanager
def serving_with_http(store: Path | str) -> Iterator[tuple[str, str]]:
    """As `serving`, and also gives its URL."""
    with _announcing(store, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0") as addresses:
        yield next(addresses), next(addresses)


@contextmanager
def _announcing(store: Path | str, *options: str) -> Iterator[Iterator[str]]:
    with subprocess.Popen(
        [sys.executable, "-m", "nearwise_server", *options, "--store", str(store), "--private"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={name: value for name, value in os.environ.items() if name != "NEARWISE_API_KEY"},
        text=True,
    ) as process:
        assert process.stdout is not None
        announcement = process.stdout.readline()
        if not announcement:
            raise RuntimeError("the server did not start; see its error above")
        yield (line.split()[-1] for line in itertools.chain([announcement], process.stdout))


def main() -> None:
    with tempfile.TemporaryDirectory() as store, serving_with_http(store) as (address, url):
        variables = {"NEARWISE_SERVER": address, "NEARWISE_URL": url}
        status = subprocess.call(sys.argv[1:], env=os.environ | variables)
    sys.exit(status)


if __name__ == "__main__":
    main()
