"""Decides once how a measure's queries will meet each segment."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nearwise_server.collection.boosts import Tier
from nearwise_server.collection.ranking_fields import Groups, check_ranking_fields, most_hits
from nearwise_server.collection.segments import LiveSegment, Segment, Selection
from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.core.arrays import Array, Bools, Bytes, Codes, Floats
from nearwise_server.core.errors import InvalidInput
from nearwise_server.items.filters import Where
from nearwise_server.items.rows import NOT_BINARY, Rows
from nearwise_server.measures import bounds
from nearwise_server.measures.centred_space import root_of_weights
from nearwise_server.measures.measure import Measure
from nearwise_server.measures.registry import Disjoint
from nearwise_server.measures.scorer import Scorer, Side
from nearwise_server.prefilter.best_first import Candidates
from nearwise_server.prefilter.dense_distances import CentredIndex, products_with
from nearwise_server.prefilter.dense_products import NO_LEVELS, multiplied
from nearwise_server.prefilter.index import SegmentIndex, narrowed, project
from nearwise_server.prefilter.index_cache import IndexCache
from nearwise_server.prefilter.segment_calls import types_of
from nearwise_server.prefilter.sparse_products import Probes
from nearwise_server.prefilter.staleness import Usable
from nearwise_server.ranking.hits import AS_IS, Hits
from nearwise_server.ranking.modifiers import NO_MODIFIERS, Modifiers
from nearwise_server.ranking.options import DEFAULT_K, SearchOptions
from nearwise_server.ranking.pages import capped, page
from nearwise_server.ranking.top_k import Heaps, new_heaps

# Rough costs in nanoseconds, for choosing between a segment's index and one of the allowed rows.
_FILTER_PER_ENTRY, _PASS_OVER_ROW, _BUILD_PER_ENTRY, _BUILD = 0.02, 40, 40, 150_000


class QueryStats(NamedTuple):
    """What is known of a call's queries before they are read."""

    queries: int
    traits: int
    are_summed: bool = False  # As in a recommendation, which reads a segment once for each tier.


class Plan:
    """Immutable once built, so any number of threads may search through one."""

    def __init__(
        self, snapshot: Snapshot, scorer: Scorer, wanted: SearchOptions, load: QueryStats
    ) -> None:
        _refuse_unsmoothed(scorer)
        snapshot.check(scorer)
        self.snapshot, self.scorer, self.load = snapshot, scorer, load
        formula, spec, traits = scorer.formula, scorer.measure.spec, snapshot.traits | load.traits
        signed = bool(traits & scorer.signed_traits)
        if not (traits & NOT_BINARY or scorer.measure.is_tfidf or scorer.measure.scaling):
            # This changes no score, and lets the prefilter's counts stand for the definition.
            binary = formula._replace(binary=True)
            formula = binary if spec.bound(binary, signed).is_exact else formula
        bound = spec.bound(formula, signed)
        self.formula, self.projection = formula._replace(bound=bound.function), bound.projection
        self.counted = bound.is_exact and not formula.dense
        self.needs_overlap = not (formula.dense or formula.smoothing) and (
            spec.disjoint is Disjoint.WORST or (spec.disjoint is Disjoint.ZERO and not signed)
        )
        self._is_centred = self.projection in (bounds.CENTRED, bounds.CLOSENESS)
        self._ask(wanted)
        self._choose_segments()

    def under(self, asked: SearchOptions) -> "Plan":
        """Returns a plan for other options. It costs little if the same rows may be hits."""
        plan = copy(self)
        plan._ask(asked)
        if not _choose_alike(plan.wanted, self.wanted):
            plan._choose_segments()
        return plan

    def with_filters(self, filters: Sequence[Where]) -> "Plan":
        """Returns a plan under which each query also has a filter of its own, from among these."""
        plan = copy(self)
        plan.segments = [
            segment._replace(passing=np.array([source.passing(each).bits for each in filters]))
            for segment, source in zip(self.segments, self._sources, strict=True)
        ]
        return plan

    @property
    def nbytes(self) -> int:
        """The memory of the masks that may be its own."""
        return sum(segment.allowed.nbytes for segment in self.segments)

    def _ask(self, asked: SearchOptions) -> None:
        _check_modifiers(self.snapshot, self.scorer, asked)
        # Heaps collect what is `wanted`, and `page` cuts that down to what the caller `asked`.
        self.asked, self.wanted = asked, _for_heaps(self.snapshot, asked)
        self.key_formula = self.formula if asked.boost is None else AS_IS  # From keys to scores.

    def _choose_segments(self) -> None:
        self.stored: list[Side] = []  # The rows of each of `segments`.
        self._sources: list[Segment] = []
        self._spaces: dict[int, CentredIndex] = {}  # By the identity of their indexes.
        self.segments = self._segments(self.load.queries)
        self.segment_types = [types_of(segment) for segment in self.segments]

    def new_heaps(self, queries: int, k: int) -> Heaps:
        per_group = 0 if self.wanted.group_by is None else self.wanted.per_group
        return new_heaps(queries, k, self.snapshot.ids.order, per_group)

    def page(self, hits: Hits) -> Hits:
        """Applies the offset, and any grouping that this plan's own heaps have not applied."""
        asked = self.asked
        if asked.group_by is not None and (self.wanted.group_by is None or not self.segments):
            groups = Groups(self.snapshot.metadata_of(hits.ids), asked.group_by)
            hits = capped(hits, groups.codes, asked.per_group)
        elif not asked.offset:
            return hits
        return page(hits, asked.offset, asked.k)

    def worst_scores(self, query_traits: Bytes) -> Floats:
        """Returns for each query the score at which an item that shares no feature is no hit."""
        lowest, highest = self.scorer.measure.raw_range
        if self.formula.dense:
            return np.full(len(query_traits), np.nan)
        if self.scorer.measure.spec.disjoint is not Disjoint.ZERO:
            return np.full(len(query_traits), lowest if self.formula.sign > 0 else highest)
        if self.needs_overlap:
            return np.zeros(len(query_traits))
        signed = (query_traits | self.snapshot.traits) & self.scorer.signed_traits
        return np.where(signed, np.nan, 0)

    def probes(self, queries: Rows) -> Probes:
        if self._is_centred:
            return Probes(self.projection, queries, queries.weights, np.empty((0, 2)))
        vectors, numbers = project(self.formula, self.projection, queries, is_query=True)
        if self.formula.bound == bounds.BY_NORM:
            lightest = self.formula.table.min(initial=1, keepdims=True)
            numbers[:, 1] = root_of_weights(self.formula, lightest)
        probes = Probes(self.projection, queries, vectors, numbers)
        if not self.formula.dense:
            return probes
        narrow, norms = narrowed(vectors.reshape(queries.height, -1))
        return probes._replace(narrow=narrow, norms=norms)

    def against(
        self, probes: Probes, segment: Candidates, on_all_cores: bool = False
    ) -> tuple[Probes, Array]:
        """Returns the probes as a segment needs them, and their products with its dense rows."""
        if self._is_centred:
            centred = self._spaces[id(segment.indexed)]
            met = products_with(self.formula, centred, probes.rows, on_all_cores)
            return probes._replace(numbers=met.numbers, norms=met.norms), met.products
        vectors = segment.indexed.vectors
        if not len(vectors):
            return probes, NO_LEVELS
        return probes, multiplied(probes.narrow, vectors, on_all_cores=on_all_cores)

    def _usable(self, indexes: IndexCache, queries: int) -> Usable:
        if not self._is_centred:
            return indexes.usable(self.formula, self.projection, queries, self.scorer.journal)
        centred = indexes.centred(self.formula, self.scorer.measure.geometry)
        self._spaces[id(centred.indexed)] = centred
        return Usable(centred.indexed)

    def _segments(self, queries: int) -> list[Candidates]:
        snapshot, wanted = self.snapshot, self.wanted
        excluded = None if wanted.exclude is None else snapshot.ids.find(wanted.exclude)
        among = None if wanted.among is None else snapshot.ids.find(wanted.among)
        segments = []
        for part in snapshot.parts:
            selection = part.segment.passing(wanted.where) if wanted.where else None
            if among is not None:
                mask = _mask_of(part, among)
                selection = Selection(mask & selection.mask if selection else mask)
            if selection and not selection.count:
                continue
            allowed = part.live & selection.mask if selection else part.live
            if excluded is not None:
                allowed = allowed & ~_mask_of(part, excluded)
            indexes = self._indexes(part, selection, queries)
            for tier in self._tiers(part, indexes, allowed, queries):
                usable = self._usable((tier and tier.indexes) or indexes, queries)
                index, factors = usable.indexed, usable[1:]
                if len(index.layout.rows):
                    items, modifiers = part.segment.items, self._modifiers(part, index, tier)
                    mask = allowed if tier is None or tier.mask is None else allowed & tier.mask
                    allows_all = mask is part.live and part.live_count == len(mask)
                    segments.append(
                        Candidates(
                            index, items.rows, items.ids, mask, allows_all, modifiers, *factors
                        )
                    )
                    self.stored.append(part.segment.side)
                    self._sources.append(part.segment)
        return segments

    def _tiers(
        self, part: LiveSegment, indexes: IndexCache, allowed: Bools, queries: int
    ) -> Sequence[Tier | None]:
        if self.wanted.boost is None:
            return [None]
        boosts = part.segment.boosts(self.wanted.boost)
        boosts.check(allowed, self.snapshot.describer(part.segment.items.ids))
        suits_tiers = indexes is part.segment.indexes and not self.load.are_summed
        return boosts.tiers(queries) if suits_tiers else boosts.untiered

    def _modifiers(self, part: LiveSegment, index: SegmentIndex, tier: Tier | None) -> Modifiers:
        modifiers = tier.modifiers(index.layout.rows) if tier else NO_MODIFIERS
        if self.wanted.group_by is None:
            return modifiers
        return modifiers._replace(groups=part.segment.groups(self.wanted.group_by).codes)

    def _indexes(self, part: LiveSegment, selection: Selection | None, queries: int) -> IndexCache:
        height, entries = part.rows.height, len(part.rows.weights)
        if not selection or selection.count > height / 2:
            return part.segment.indexes
        selection.queries += queries
        share = selection.count / height
        passed_over = min((self.wanted.k or DEFAULT_K) / share, height)
        saving = entries * _FILTER_PER_ENTRY + passed_over * _PASS_OVER_ROW
        repaid = selection.queries * saving > share * entries * _BUILD_PER_ENTRY + _BUILD
        if repaid and not selection.indexes:
            selection.indexes = IndexCache(part.rows, selection.mask.nonzero()[0])
        return selection.indexes or part.segment.indexes


def _check_modifiers(snapshot: Snapshot, scorer: Scorer, asked: SearchOptions) -> None:
    check_ranking_fields(snapshot.schema, asked.boost, asked.group_by)
    if asked.boost is not None:
        check_is_similarity(scorer.measure, "`boost` multiplies")


def check_is_similarity(measure: Measure, use: str) -> None:
    if not measure.larger_is_nearer:
        advice = "drop the transform" if measure.spec.larger_is_nearer else "add a `transform`"
        raise InvalidInput(f"{use} similarities, but {measure.name} here is a distance; {advice}")


def _for_heaps(snapshot: Snapshot, asked: SearchOptions) -> SearchOptions:
    wanted = asked.for_heaps()
    if wanted.group_by is None or not wanted.k:
        return wanted
    groups = [part.segment.groups(wanted.group_by) for part in snapshot.parts]
    k = most_hits(groups, wanted.per_group, wanted.k)
    return wanted if k == wanted.k else replace(wanted, k=k)


def _mask_of(part: LiveSegment, ids: Codes) -> Bools:
    rows, there = part.segment.rows_of(ids)
    mask = np.zeros(len(part.live), np.bool_)
    mask[rows[there]] = True
    return mask


def _choose_alike(a: SearchOptions, b: SearchOptions) -> bool:
    """Says whether two sets of options allow the same rows, with the same boosts and groups."""
    same_ids = a.exclude is b.exclude and a.among is b.among
    return same_ids and (a.where, a.boost, a.group_by) == (b.where, b.boost, b.group_by)


def _refuse_unsmoothed(scorer: Scorer) -> None:
    spec = scorer.measure.spec
    is_infinite = spec.disjoint is Disjoint.WORST and spec.highest == np.inf
    is_infinite &= not spec.larger_is_nearer
    if is_infinite and not (scorer.formula.dense or scorer.measure.smoothing):
        raise InvalidInput(
            f"{scorer.measure.name} is infinite for nearly all pairs of sparse items; pass "
            '`smoothing`, such as nw.Additive(0.1), or smoothing="none" to insist'
        )
