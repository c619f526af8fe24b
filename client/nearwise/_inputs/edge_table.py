"""What the columns of a table of edges mean. The library and the command both read by these rules.

Nothing here touches node names, so each caller keeps them in its own kind of column.
"""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from nearwise._errors import InvalidInput
from nearwise._types import Floats, Ints

Bools = NDArray[np.bool_]
HALF_EDGE = "but the row has a weight"

# Words for an edge's start, and the words for its end that go with them. Earlier ones win.
_END_WORDS = [
    ("source", "target"),
    ("from", "to"),
    ("source src origin orig", "target tgt trg dst dest destination sink"),
    ("u", "v"),
    ("source src origin from start init", "target dst dest destination to end term"),
    ("sender", "receiver recipient"),
    ("follower", "followee followed"),
    ("citing", "cited"),
    ("parent", "child"),
    ("row", "col column"),
    *(("0", "1"), ("1", "2"), ("a", "b"), ("i", "j")),
]
# What may stand beside such a word, best first. `start_time` and `valid_from` name no node.
_ID_WORDS = "id|ids|vid|idx|index|key|no|code|node|vertex|n"
_NAME_WORDS = "name|label|user|account|address|page|url|station|stop|city|airport|gene|protein"
_NODE_WORDS = "", f"({_ID_WORDS})+", f"({_ID_WORDS}|{_NAME_WORDS})+"
_UNITS = "km|meters?|metres?|miles|seconds|minutes|hours"
_IN_A_UNIT = f"(in)?({_UNITS}|m|mi|ft|s|sec|min)"
# Names of weights, best first. Two of one rank could each be meant.
_WEIGHT_NAMES = [
    "(edge)?(weights?|wt)",
    "(edge)?(cost|distance|dist|length|len)",
    f"(cost|distance|dist|length|len){_IN_A_UNIT}",
    f"(traveltime|duration)({_IN_A_UNIT})?|time(in)?({_UNITS}|min)|{_UNITS}",
    "value|w",
]
_POSITIONAL = re.compile(r"(column_?|V|X|f|_c)?[0-9]+")
_ONE_WAY = dict.fromkeys(("true", "t", "yes", "1", "1.0", "directed"), True)
_ONE_WAY |= dict.fromkeys(("false", "f", "no", "0", "0.0", "undirected", "mutual"), False)


class EdgeTable(Protocol):
    """A table, as either caller holds it."""

    @property
    def names(self) -> Sequence[str]: ...

    def __len__(self) -> int: ...

    def numbers(self, name: str) -> Floats:
        """Returns a column with NaN for each gap, or refuses it."""

    def labels(self, name: str) -> list[Any]: ...

    def refuse(self, faulty: Bools, name: str, fault: str) -> None:
        """Refuses the first row that is marked, if any is."""

    def option(self, name: str) -> str:
        """Spells an option as the caller's user would write it."""


@dataclass(frozen=True)
class Arcs:
    """A table's edges: its `forward` rows as written, then its `backward` rows turned round."""

    forward: Ints
    backward: Ints
    weights: Floats | None
    directed: bool | None  # None if the table does not say.
    columns: list[str]  # Those that say it.

    def positions(self, row_count: int) -> tuple[Ints, Ints]:
        """Returns where each edge's source and target lie among all sources, then all targets."""
        starts = np.append(self.forward, self.backward + row_count)
        return starts, np.append(self.forward + row_count, self.backward)


def _fold(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def find(names: Sequence[str], wanted: str) -> str:
    """Returns a column's own spelling."""
    alike = [name for name in names if name == wanted or _fold(name) == _fold(wanted)]
    if wanted not in alike and len(alike) != 1:
        raise InvalidInput(f"the edges have no {wanted!r}; they have {', '.join(names) or 'none'}")
    return wanted if wanted in alike else alike[0]


def are_positional(names: Sequence[str]) -> bool:
    """Says whether these are the names that libraries make up for columns that have none."""
    return all(map(_POSITIONAL.fullmatch, names))


def named_ends(names: Sequence[str]) -> list[tuple[str, str]]:
    """Returns the pairs of columns with the best claim to be a source and a target."""
    pairs: dict[tuple[int, int], list[tuple[str, str]]] = {}
    for rank, (starts, ends) in enumerate(_END_WORDS):
        sides = _beside(names, starts.split()), _beside(names, ends.split())
        for (source, rest), (target, same) in itertools.product(*sides):
            if rest == same and (closeness := _rank(rest, _NODE_WORDS)) is not None:
                pairs.setdefault((rank, closeness), []).append((source, target))
    return pairs[min(pairs)] if pairs else []


def _beside(names: Sequence[str], words: list[str]) -> list[tuple[str, str]]:
    """Returns each name that starts or ends with one of the words, and the rest of that name."""
    return [
        (name, rest)
        for name, folded in zip(names, map(_fold, names), strict=True)
        for word in words
        for rest in {folded.removeprefix(word), folded.removesuffix(word)} - {folded}
        if rest or not word.isdigit()
    ]


def _rank(name: str, patterns: Sequence[str]) -> int | None:
    matches = (re.fullmatch(pattern, _fold(name)) for pattern in patterns)
    return next((rank for rank, match in enumerate(matches) if match), None)


def choose_ends(
    table: EdgeTable,
    source: str | None,
    target: str | None,
    weight: str | None,
    directed: bool | None,
) -> tuple[str, str]:
    names = table.names
    given = [find(names, name) if name else None for name in (source, target)]
    if are_positional(names) and not any(given) and len(names) > 1:
        given = [*(name for name in names if name != weight), None][:2]
    pairs = [
        pair
        for pair in named_ends(names)
        if all(end in (None, named) for end, named in zip(given, pair, strict=True))
    ]
    if len(pairs) == 1:
        return pairs[0]
    rest = [
        name
        for name in names
        if name not in given
        and _rank(name, _WEIGHT_NAMES) is None
        and _fold(name) not in ("id", _fold(weight or ""))
    ]
    # Two columns of unknown meaning are the ends, but only names could say which is the start.
    if all(given) or (len(rest) == given.count(None) and (any(given) or not directed)):
        first, second = (name or rest.pop(0) for name in given)
        if first != second:
            return first, second
    raise InvalidInput(
        f"the columns {', '.join(names)} do not say where each edge starts and ends; "
        f"name two of them with {table.option('source')} and {table.option('target')}"
    )


def choose_weight(table: EdgeTable, ends: Sequence[str], weight: str | None) -> str | None:
    """`weight` names a column, or is "none" for edges that all weigh 1."""
    others = [name for name in table.names if name not in ends]
    if weight:
        return None if weight == "none" and weight not in others else find(others, weight)
    if others and are_positional(table.names):
        best = others
    elif _reverse_of("cost", others):
        return find(others, "cost")
    else:
        ranks = {name: rank for name in others if (rank := _rank(name, _WEIGHT_NAMES)) is not None}
        best = [name for name in ranks if ranks[name] == min(ranks.values())]
    if len(best) > 1:
        raise InvalidInput(
            f"any of the columns {', '.join(best)} could be the weight; "
            f"give {table.option('weight')} one of them, or 'none'"
        )
    return best[0] if best else None


def _reverse_of(weight: str, names: Sequence[str]) -> str | None:
    folded, wanted = {_fold(name): name for name in names}, _fold(weight)
    return folded.get(f"reverse{wanted}") if wanted in folded else None


def read_arcs(
    table: EdgeTable,
    is_edge: Bools,
    weight: str | None,
    default_weight: float | None,
    directed: bool | None,
) -> Arcs:
    """Reads weights and directions from the rows that are edges. `directed` is the user's word."""

    def weights_of(name: str) -> Floats:
        numbers = table.numbers(name)
        if default_weight is not None:
            return np.where(np.isnan(numbers), default_weight, numbers)
        remedy = f"but a weight is needed; {table.option('default_weight')} fills such gaps"
        table.refuse(np.isnan(numbers) & is_edge, name, remedy)
        return numbers

    ahead = back = weights_of(weight) if weight else None
    forward, backward, says = is_edge, np.zeros(len(table), np.bool_), None
    used = []
    cost = weight if weight and _reverse_of(weight, table.names) else "cost"
    if reverse := _reverse_of(cost, table.names):
        # As in pgRouting, a negative cost closes that direction.
        costs = weights_of(find(table.names, cost)), weights_of(reverse)
        forward, backward, says = is_edge & (costs[0] >= 0), is_edge & (costs[1] >= 0), True
        used = [find(table.names, cost), reverse]
        back = costs[1] if weight and _fold(weight) == _fold(cost) else ahead
    elif directed is not False and (found := _one_way(table, is_edge)):
        used, one_way = found
        says = bool(one_way[is_edge].any())
        backward = is_edge & ~one_way & bool(says or directed)
    if weight and ahead is not None:
        table.refuse(forward & (ahead < 0), weight, "but a weight cannot be negative")
    both = None if ahead is None or back is None else np.append(ahead[forward], back[backward])
    return Arcs(np.flatnonzero(forward), np.flatnonzero(backward), both, says, used)


def _one_way(table: EdgeTable, is_edge: Bools) -> tuple[list[str], Bools] | None:
    """Returns the column that tells which rows go one way only, if there is one, and those rows."""
    folded = {_fold(name): name for name in table.names}
    is_osmnx = {"u", "v", "osmid"} <= folded.keys() or {"u", "v", "key", "oneway"} <= folded.keys()
    if is_osmnx and "from" not in folded:  # Its undirected graphs add `from` and `to`.
        return [], is_edge  # OSMnx lists a two-way street once for each way.
    name = folded.get("oneway") or folded.get("directed") or folded.get("type")
    if name is None:
        return None
    labels = [None if label is None else str(label).lower() for label in table.labels(name)]
    if _fold(name) == "type" and not set(labels) & {"directed", "undirected"}:
        return None
    flags = [_ONE_WAY.get(label or "no") for label in labels]
    unknown = np.array([flag is None for flag in flags], np.bool_)
    table.refuse(unknown & is_edge, name, "which says neither one way nor both")
    return [name], np.array(flags, np.bool_)
