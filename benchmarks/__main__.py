"""Runs the named suites, or all of them."""

import argparse
import importlib
import pkgutil
from pathlib import Path

import nearwise as nw
from benchmarks import publishing, suites
from benchmarks.harness import Bench


def main() -> None:
    known = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(known))
    parser.add_argument("--data", type=Path, help="the folder of real data; else it is generated")
    parser.add_argument(
        "--publish",
        action="store_true",
        help="then write each suite's latest results into the README and the manual",
    )
    arguments = parser.parse_args()
    for name in arguments.suites or known:
        print(f"\n{name}: job | data | Nearwise | peers | ratio | target", flush=True)
        with nw.local(timeout=600) as client:
            bench = Bench(client, arguments.data)
            importlib.import_module(f"benchmarks.suites.{name}").run(bench)
        publishing.save(name, bench.results)
    if arguments.publish:
        publishing.publish()


if __name__ == "__main__":
    main()
