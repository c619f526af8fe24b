"""Recommendations for many visitors, chunk by chunk on all cores."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nearwise_server.collection.ranking_fields import check_ranking_fields
from nearwise_server.core.arrays import Codes, offsets_of
from nearwise_server.core.hashing import ABSENT
from nearwise_server.core.limits import EXPLAINED_HITS, check_limit
from nearwise_server.core.parallel import CORES, check_cancelled, in_parallel, spans
from nearwise_server.graphs.structure.adjacency import places_of
from nearwise_server.ranking.hits import Hits
from nearwise_server.ranking.options import SearchOptions
from nearwise_server.recommender.interactions import Interactions
from nearwise_server.recommender.neighbours import fans_of, nearest_users
from nearwise_server.recommender.parameters import Parameters
from nearwise_server.recommender.profiles import Profiles, Visitors, profiles_of
from nearwise_server.recommender.reasons import reasons_for
from nearwise_server.recommender.voting import Exclusions, Poll, heap_size, ranked

# These bound a chunk's time, so that a cancelled call stops soon, and its memory.
_MOST_PER_CHUNK, _HITS_PER_CHUNK, _KEYS_PER_CHUNK = 1024, 1 << 19, 1 << 27
_MOST_EXPLAINED_PER_CHUNK = 16
# Below this, handing a chunk to another thread costs more than it saves.
_LEAST_PER_CHUNK = 24
# With equal votes, this damping makes a score the cosine of two items' sets of users.
_COSINE_DAMPING = 0.5


@dataclass(frozen=True, eq=False)
class Wish:
    """What one visitor, or a whole batch, asks for."""

    options: SearchOptions  # Without `exclude`, so that equal options can be ranked together.
    excluded: Codes
    explain: bool

    @staticmethod
    def of(data: Interactions, options: SearchOptions, explain: bool = False) -> "Wish":
        """Makes every refusal here, so that one bad wish cannot fail the others in its batch."""
        check_ranking_fields(data.listings.snapshot.schema, options.boost, options.group_by)
        if options.boost is not None:
            data.listings.boosts(options.boost)
        if explain:
            check_limit("`k` with `explain`", options.k or 0, EXPLAINED_HITS)
        if options.exclude is None:
            return Wish(options, np.empty(0, np.int32), explain)
        codes = data.items.find(options.exclude)
        return Wish(replace(options, exclude=None), codes[codes != ABSENT], explain)


class Answers(NamedTuple):
    hits: Hits
    reasons: Hits | None  # A row for each hit, if some visitor asked.


def recommend(
    data: Interactions, parameters: Parameters, visitors: Visitors, wishes: Sequence[Wish]
) -> Iterator[Answers]:
    """`wishes` has one for each visitor. They may all be the same object."""

    def answer(span: tuple[int, int]) -> Answers:
        own = wishes[slice(*span)]
        profiles = profiles_of(data, parameters, visitors.between(*span))
        voters = nearest_users(data, parameters, profiles)
        poll = Poll(profiles, voters, _exclusions(own), float(parameters.damping))
        hits = _ranked_by_wish(data, poll, own)
        explained = [query for query, wish in enumerate(own) if wish.explain]
        return Answers(hits, reasons_for(data, poll, hits, explained) if explained else None)

    return in_parallel(answer, spans(len(wishes), _chunk_size(data, wishes)))


def similar(data: Interactions, item: int, wish: Wish) -> Hits:
    """Ranks items by the cosine of the users who like them with those who like one item."""
    own = np.array([item] if item != ABSENT else [], np.int32)
    nobody, weights = np.full(1, ABSENT, np.int32), np.ones(len(own), np.int64)
    profiles = Profiles(nobody, np.array([0, len(own)]), own, weights)
    poll = Poll(profiles, fans_of(data, item), _exclusions([wish]), _COSINE_DAMPING)
    return _ranked_by_wish(data, poll, [wish])


def _chunk_size(data: Interactions, wishes: Sequence[Wish]) -> int:
    distinct = set(wishes)
    k = max((heap_size(data, wish.options) for wish in distinct), default=0)
    most = _MOST_EXPLAINED_PER_CHUNK if any(w.explain for w in distinct) else _MOST_PER_CHUNK
    most = min(most, _KEYS_PER_CHUNK // (len(data.users) + len(data.items) + 1))
    most = max(min(most, _HITS_PER_CHUNK // max(k, 1)), 1)
    # Each chunk costs a reply, so there are as few as give every core an equal share.
    chunks = CORES * -(-len(wishes) // (most * CORES))
    return min(max(-(-len(wishes) // max(chunks, 1)), _LEAST_PER_CHUNK), most)


def _exclusions(wishes: Sequence[Wish]) -> Exclusions:
    numbers = {wish: number for number, wish in enumerate(dict.fromkeys(wishes))}
    offsets = offsets_of(np.array([len(wish.excluded) for wish in numbers]))
    each = np.array([numbers[wish] for wish in wishes])
    items = np.concatenate([wish.excluded for wish in numbers])
    return Exclusions(offsets[each], offsets[each + 1], items)


def _ranked_by_wish(data: Interactions, poll: Poll, wishes: Sequence[Wish]) -> Hits:
    if all(wish is wishes[0] for wish in wishes):
        return ranked(data, poll, np.arange(len(wishes)), wishes[0].options)
    alike: dict[SearchOptions, list[int]] = defaultdict(list)
    for query, wish in enumerate(wishes):
        alike[wish.options].append(query)
    found = []
    for options, queries in alike.items():
        check_cancelled()
        found.append(ranked(data, poll, np.array(queries), options))
    counts, ids, scores = map(np.concatenate, zip(*found, strict=True))
    order = np.concatenate(list(alike.values())).argsort()
    places = places_of(offsets_of(counts)[order], counts[order])
    return Hits(counts[order], ids[places], scores[places])
