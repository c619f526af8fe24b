"""Grouping misspelt names, very many copies, and joins within a field's value."""

import os
from functools import partial

import numpy as np
import pandas as pd

import nearwise as nw
from benchmarks import names
from benchmarks.harness import Bench

ROWS, TRUE_NAMES, TOWNS = 100_000, 60_000, 200
# The best of those tried for string_grouper on each list. Its default is 0.8.
PEER_THRESHOLDS = 0.72, 0.8


def run(bench: Bench) -> None:
    random = np.random.default_rng(0)
    lists = {"generated names of people": names.people(TRUE_NAMES, random)}
    if bench.data:
        lists["WordNet lemmas"] = names.phrases(TRUE_NAMES, random, bench.data)
    for (source, true_names), threshold in zip(lists.items(), PEER_THRESHOLDS, strict=False):
        rows, truth = names.with_misspellings(true_names, ROWS, random)
        misspelt_names(bench, f"{ROWS:,} {source}, 40% misspelt", rows, truth, threshold)
    copies = [*rows[: ROWS // 10], *["John Smith"] * ROWS]
    cost = bench.seconds(lambda: bench.client.duplicates(copies), 3)
    bench.report("Duplicates", f"{ROWS:,} copies among {ROWS // 10:,} names", cost, unit="s")
    within_towns(bench, rows, random)


def misspelt_names(
    bench: Bench, data: str, rows: list[str], truth: np.ndarray, peer_threshold: float
) -> None:
    from string_grouper import group_similar_strings

    found, groups = bench.client.duplicates(rows), np.arange(ROWS) + ROWS
    groups[found.flat_ids] = found.flat_groups
    ours = bench.seconds(lambda: bench.client.duplicates(rows), 3)
    series, results = pd.Series(rows, dtype=object), []
    options = {"min_similarity": peer_threshold, "number_of_processes": os.cpu_count()}
    peer = bench.seconds(lambda: results.append(group_similar_strings(series, **options)), 1)
    bench.report("Duplicates, from raw names", data, ours, {"string_grouper": peer}, 5, "s")
    errors = [1 - names.pair_f1(each, truth) for each in (groups, results[0].iloc[:, 0].to_numpy())]
    bench.report("Duplicates, 1 - F1", data, errors[0], {"string_grouper": errors[1]}, 1, "")


def within_towns(bench: Bench, rows: list[str], random: np.random.Generator) -> None:
    towns = random.integers(TOWNS, size=len(rows))
    stored = bench.client.create_collection(
        "names",
        measure="dice",
        analyzer=nw.Analyzer("character"),
        ids=np.arange(len(rows)),
        items=rows,
        metadata={"town": towns},
    )
    data = f"{len(rows):,} names in {TOWNS} towns"
    for job, options in ("at 0.7", {"threshold": 0.7}), ("top 3", {"k": 3}):
        join = partial(stored.join, progress=False, **options)
        everywhere, within = join(), join(same="town")
        agreeing = {pair for pair in everywhere if towns[pair[0]] == towns[pair[1]]}
        assert set(within) >= agreeing if "k" in options else set(within) == agreeing
        ours, whole = bench.seconds(partial(join, same="town"), 2), bench.seconds(join, 1)
        bench.report(f"Join {job} with `same`", data, ours, {"without it": whole}, 1, "s")
