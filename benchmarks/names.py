"""Lists of names in which some are misspelt copies of others, and the score of a grouping."""

from pathlib import Path

import numpy as np
import polars as pl

_LETTERS = "abcdefghijklmnopqrstuvwxyz"
_ONSETS = [*"bcdfghjklmnprstvwz", "br", "ch", "gr", "sh", "st"]
_RIMES = [*"aeio", "al", "an", "ar", "el", "en", "er", "in", "is", "on", "or", "os", "um", "ia"]


def people(count: int, random: np.random.Generator) -> list[str]:
    """Generated first and last names, some far commoner than others."""

    def words(size: int) -> list[str]:
        syllables = np.char.add(random.choice(_ONSETS, (size, 3)), random.choice(_RIMES, (size, 3)))
        return ["".join(row[: random.integers(2, 4)]).title() for row in syllables.tolist()]

    def drawn(size: int) -> list[str]:
        weights = 1 / (np.arange(size) + 30)
        return random.choice(words(size), 2 * count, p=weights / weights.sum()).tolist()

    pairs = zip(drawn(3000), drawn(40_000), strict=True)
    return list(dict.fromkeys(f"{first} {last}" for first, last in pairs))[:count]


def phrases(count: int, random: np.random.Generator, data: Path) -> list[str]:
    """WordNet's longer lemmas: names of people, places, plants and things."""
    lemmas = pl.read_parquet(data / "text/wordnet-glosses.parquet")["lemmas"].explode()
    names = lemmas.str.replace_all("_", " ").str.to_lowercase().unique().sort()
    return random.permutation(names.filter(names.str.len_chars() >= 10).to_list())[:count].tolist()


def misspelt(name: str, random: np.random.Generator) -> str:
    """Drops, adds, changes or swaps a letter, once or twice."""
    for _ in range(1 + (random.random() < 0.25)):
        at, letter = random.integers(len(name) - 1), _LETTERS[random.integers(26)]
        this, following = name[at : at + 2]
        slips = following, letter + this + following, letter + following, following + this
        name = name[:at] + slips[random.integers(4)] + name[at + 2 :]
    return name


def with_misspellings(
    names: list[str], count: int, random: np.random.Generator
) -> tuple[list[str], np.ndarray]:
    """Returns `count` rows in random order, and which of the names each stands for."""
    truth = np.append(np.arange(len(names)), random.integers(len(names), size=count - len(names)))
    rows = names + [misspelt(names[each], random) for each in truth[len(names) :]]
    order = random.permutation(count)
    return [rows[each] for each in order], truth[order]


def pair_f1(groups: np.ndarray, truth: np.ndarray) -> float:
    """The F1 of the pairs that share a group, against those that share a true name."""

    def pairs(labels: np.ndarray) -> int:
        sizes = np.unique(labels, return_counts=True)[1]
        return int((sizes * (sizes - 1) // 2).sum())

    return 2 * pairs(groups * len(truth) + truth) / (pairs(groups) + pairs(truth))
