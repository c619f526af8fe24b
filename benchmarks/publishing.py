"""Keeps each suite's latest results, and writes them into the README and the manual."""

import json
import platform
import re
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from benchmarks.harness import Result
from benchmarks.headlines import HEADLINES, README_ROWS
from nearwise_server.core.parallel import CORES

ROOT = Path(__file__).resolve().parent.parent
SAVED = ROOT / "build" / "benchmarks"
START, END = "<!-- `make bench ARGS=--publish` writes this. -->\n", "<!-- Up to here. -->\n"
LIBRARIES = ["grpcio", "protobuf", "numba", "numpy", "polars", "scipy", "scikit-learn", "networkx"]


def save(suite: str, results: list[Result]) -> None:
    SAVED.mkdir(parents=True, exist_ok=True)
    (SAVED / f"{suite}.json").write_text(json.dumps([asdict(result) for result in results]))


def publish() -> None:
    """Publishes the suites that have been run in this checkout."""
    results = {
        path.stem: [Result(**fields) for fields in json.loads(path.read_text())]
        for path in sorted(SAVED.glob("*.json"))
    }
    every_row = [row for rows in results.values() for row in rows]
    headlines = [
        _headline(title, row)
        for title, (job, data) in HEADLINES.items()
        for row in _matching(every_row, job, data)[:1]
    ]
    header = ["Job", "Data", "Nearwise", "Strongest peer", "Times faster"]
    _fill(ROOT / "README.md", _table(header, headlines[:README_ROWS]))
    _fill(ROOT / "docs/performance.md", _table(header, headlines))
    header = ["Job", "Data", "Nearwise", "Peers", "Ratio"]
    sections = [
        f"\n## `{suite}`\n\n" + _table(header, [row.cells() for row in rows])
        for suite, rows in results.items()
        if rows
    ]
    _fill(ROOT / "docs/benchmarks.md", _machine() + "\n" + "".join(sections))


def _matching(rows: list[Result], job: str, data: str) -> list[Result]:
    return [row for row in rows if re.fullmatch(job, row.job) and re.search(data, row.data)]


def _headline(title: str, row: Result) -> list[str]:
    _, data, ours, peers, ratio = row.cells()
    return [title, data, ours, peers.partition("; ")[0], ratio]


def _table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---", "---", "--:", "---", "--:"], *rows]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def _fill(page: Path, text: str) -> None:
    before, _, rest = page.read_text().partition(START)
    page.write_text(f"{before}{START}\n{text}\n{END}{rest.partition(END)[2]}")


def _machine() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    pins = (path.read_text() for path in sorted((ROOT / "benchmarks" / "requirements").iterdir()))
    peers = dict(re.findall(r"^([\w.-]+)==([\w.]+)", "\n".join(pins), re.MULTILINE))
    versions = {name: version(name) for name in LIBRARIES} | peers
    return (
        f"Measured on {CORES} cores ({model[1] if model else platform.processor()}), "
        f"{platform.system()}, Python {platform.python_version()}, with "
        + ", ".join(f"{name} {number}" for name, number in versions.items())
        + "."
    )
