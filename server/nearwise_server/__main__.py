"""The server that `nearwise.local` starts. `nearwise serve` has the options for operators."""

import argparse
import os
from pathlib import Path

from nearwise_server.rpc.server import serve
from nearwise_server.settings import ServerSettings


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m nearwise_server", description=__doc__)
    parser.add_argument("--listen", required=True, metavar="HOST:PORT")
    parser.add_argument("--store", required=True, type=Path, metavar="DIR")
    parser.add_argument("--private", action="store_true", help="exit when stdin closes")
    options = parser.parse_args()
    key, drain = os.environ.get("NEARWISE_API_KEY"), 0 if options.private else 20
    serve(ServerSettings(**vars(options), api_key=key, drain_seconds=drain))


if __name__ == "__main__":
    main()
