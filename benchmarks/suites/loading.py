"""`nearwise load` on a large ratings CSV, and the command's start-up.

The command runs as a user runs it, in a new process, so its times include starting Python. The
target is against polars in a process that is already running; a second row starts one for polars
too. The ratings are always generated.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import nearwise as nw
from benchmarks.harness import Bench
from tools.with_server import serving

ROW_COUNTS = 1_000_000, 10_000_000
FILMS = 60_000
RATINGS_PER_USER = 150
COLUMNS = "--id", "movieId", "--feature", "userId", "--weight", "rating"
READ_AND_GROUP = """
import sys, polars as pl
pl.read_csv(sys.argv[1]).group_by("movieId").agg("userId", "rating")
"""
# A child's peak memory would start at its parent's, so a small process in between measures it.
PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(peak if sys.platform == "darwin" else peak * 1024)
"""


def write_ratings(path: Path, count: int) -> None:
    """Writes distinct ratings in user order, with a few films far more popular than the rest."""
    random = np.random.default_rng(0)
    drawn = count * 5 // 4
    users = np.sort(random.integers(1, drawn // RATINGS_PER_USER, drawn))
    films = (FILMS * random.random(drawn) ** 4).astype(np.int64)
    pairs = (
        pl.DataFrame({"userId": users, "movieId": films}).unique(maintain_order=True).head(count)
    )
    assert len(pairs) == count
    pairs.with_columns(
        rating=random.integers(1, 11, count) / 2,
        timestamp=random.integers(900_000_000, 1_700_000_000, count),
    ).write_csv(path)


def read_and_group(path: Path) -> pl.DataFrame:
    return pl.read_csv(path).group_by("movieId").agg("userId", "rating")


def command(*arguments: object) -> list[str]:
    start = "from nearwise_cli.main import main; main()"
    return [sys.executable, "-c", start, *map(str, arguments)]


def seconds(bench: Bench, *arguments: object) -> float:
    def call() -> None:
        subprocess.run(command(*arguments), check=True, stdout=subprocess.DEVNULL)

    return bench.seconds(call, repeats=3, budget=10)


def time_load(bench: Bench, address: str, path: Path, count: int) -> None:
    write_ratings(path, count)
    load = "load", "films", path, *COLUMNS, "--replace", "--server", address
    peak = int(subprocess.check_output([sys.executable, "-c", PEAK_MEMORY, *command(*load)]))
    with nw.connect(address) as client:
        info = client.collection("films").info()
    assert (info.item_count, info.entry_count) == (len(read_and_group(path)), count)
    data = f"{count:,} generated ratings"
    peers = {"polars, to read and group": bench.seconds(lambda: read_and_group(path), budget=4)}
    target = 1 / 3 if count == max(ROW_COUNTS) else None
    ours = seconds(bench, *load)
    bench.report("Durable load of a CSV", data, ours, peers, target, "s")
    script = [sys.executable, "-c", READ_AND_GROUP, str(path)]
    peers = {"polars": bench.seconds(lambda: subprocess.check_call(script), repeats=3, budget=4)}
    bench.report("The same, with polars in a new process too", data, ours, peers, unit="s")
    bench.report("Peak memory of that command", data, peak / count, unit="bytes a row")


def run(bench: Bench) -> None:
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder, "store")) as address:
        for count in ROW_COUNTS:
            time_load(bench, address, Path(folder, "ratings.csv"), count)
        search = "search", "films", "--id", 1000, "--server", address
        seconds(bench, *search)  # The first may build an index and compile.
        bench.report("`nearwise --help`", "", seconds(bench, "--help"), unit="s")
        bench.report("`nearwise search`", "those ratings", seconds(bench, *search), unit="s")
