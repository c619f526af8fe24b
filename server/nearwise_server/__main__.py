"""The server that `nearwise.local` starts. `nearwise serve` has the options for operators."""

import argparse
import os
from dataclasses import replace

from nearwise_server.app.process import serve
from nearwise_server.core.settings import ServerSettings


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m nearwise_server", description=__doc__)
    parser.add_argument("--listen", required=True, metavar="HOST:PORT")
    parser.add_argument("--store", required=True, metavar="DIR|URL")
    parser.add_argument("--http", metavar="HOST:PORT")
    parser.add_argument("--private", action="store_true", help="exit when stdin closes")
    parser.add_argument("--ray", default=os.environ.get("NEARWISE_RAY"), metavar="ADDRESS")
    parser.add_argument("--shards", default=os.environ.get("NEARWISE_SHARDS") or None, type=int)
    limit = os.environ.get("NEARWISE_MAX_MEMORY_MIB") or None
    parser.add_argument("--max-memory-mib", default=limit, type=int)
    options = parser.parse_args()
    settings = ServerSettings(**vars(options), api_key=os.environ.get("NEARWISE_API_KEY"))
    serve(replace(settings, drain_seconds=0, log_level="warning") if options.private else settings)


if __name__ == "__main__":
    main()
