"""Keeps each suite's latest results, and writes them into the manual as a table and a chart."""

import json
import platform
import re
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from benchmarks.harness import Result
from nearwise_server.core.parallel import CORES

ROOT = Path(__file__).resolve().parent.parent
SAVED = ROOT / "build" / "benchmarks"
PAGE, CHART = ROOT / "docs" / "performance.md", ROOT / "docs" / "performance.png"
MARKER = "<!-- The rest is written by `make bench ARGS=--publish`. -->\n"
LIBRARIES = ["grpcio", "protobuf", "numba", "numpy", "polars", "scipy", "scikit-learn", "networkx"]
# The suites whose rows compare Nearwise with other engines on the main jobs.
CHARTED = ["search", "joins", "graphs", "dense"]


def save(suite: str, results: list[Result]) -> None:
    SAVED.mkdir(parents=True, exist_ok=True)
    (SAVED / f"{suite}.json").write_text(json.dumps([asdict(result) for result in results]))


def publish(suites: list[str]) -> None:
    ordered = [suite for suite in CHARTED if suite in suites] + sorted(set(suites) - set(CHARTED))
    results = {suite: _load(suite) for suite in ordered}
    lines = ["| Job | Data | Nearwise | Peers | Ratio | Target |", "|---|---|--:|---|--:|---|"]
    for suite, rows in results.items():
        lines.append(f"| **`{suite}`** | | | | | |")
        lines += ["| " + " | ".join(row.cells()) + " |" for row in rows]
    head = PAGE.read_text().partition(MARKER)[0]
    PAGE.write_text("\n".join([head + MARKER, _machine(), "", *lines, ""]))
    main = [row for suite in CHARTED for row in results.get(suite, []) if (row.target or 0) > 1]
    missed = [row for rows in results.values() for row in rows if row.is_missed]
    _draw([row for row in main if not row.is_missed] + missed)


def _load(suite: str) -> list[Result]:
    return [Result(**fields) for fields in json.loads((SAVED / f"{suite}.json").read_text())]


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


def _draw(rows: list[Result]) -> None:
    from matplotlib.figure import Figure

    figure = Figure((10, 1 + 0.26 * len(rows)), layout="constrained")
    axes, places = figure.subplots(), range(len(rows))
    ratios, targets = [row.ratio for row in rows], [row.target for row in rows]
    colours = ["#d0642a" if row.is_missed else "#2a7ab0" for row in rows]
    axes.barh(places, [ratio - 1 for ratio in ratios], left=1, color=colours)
    axes.scatter(targets, places, marker="|", s=160, color="black", label="target", zorder=3)
    for place, ratio, target in zip(places, ratios, targets, strict=True):
        axes.text(max(ratio, target, 1) * 1.08, place, f"{ratio:.3g}", va="center", size=8)
    axes.set_yticks(places, [f"{row.job}, {row.data}" for row in rows], size=8)
    axes.set(xscale="log", xlabel="speed as a multiple of the fastest peer's", ylim=(len(rows), -1))
    axes.set_xlim(min(1, *ratios) / 1.2, 2 * max(ratios))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.legend(loc="lower right")
    figure.savefig(CHART, dpi=110)
