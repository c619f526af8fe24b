"""Clustering, and the comparison of measures."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias

import numpy as np

from nearwise._errors import InvalidInput, show
from nearwise._inputs.fields import fill, write_measure
from nearwise._inputs.items import as_rows
from nearwise._inputs.keys import INT64_RANGE, as_key_set
from nearwise._inputs.scalars import at
from nearwise._inputs.tables import as_column
from nearwise._operation import D, Handle, numeric_operation, operation
from nearwise._results.clustering import Clustering
from nearwise._results.details import Detailed
from nearwise._results.evaluation import Evaluation
from nearwise._services.collection_handle import CollectionHandle
from nearwise._transport.steps import Steps
from nearwise._types import ItemsLike, KeysLike, Where
from nearwise.v1 import analysis_service_pb2 as pb

Linkage: TypeAlias = Literal["single", "complete", "average", "centroid", "ward"]
Symmetrize: TypeAlias = Literal["min", "max", "mean"]
# A measure's name, or a dict of its parameters with the name under "measure".
Candidate: TypeAlias = str | Mapping[str, Any]


def _cluster(space: pb.Space, k: Any, **fields: Any) -> Steps[Clustering]:
    request = fill(pb.ClusterRequest(space=space), **fields)
    for value in () if k is None else k if isinstance(k, Iterable) else [k]:
        is_integer = isinstance(value, int | np.integer) and not isinstance(value, bool)
        if not is_integer or int(value) not in INT64_RANGE:
            raise InvalidInput(f"k is {show(k)}; give an integer, or a list of them")
        request.k.append(value)
    whole, *parts = yield request
    for part in parts:
        whole.MergeFrom(part)
    return Clustering(whole)


def _group_distance(space: pb.Space, **fields: Any) -> Steps[Detailed[float]]:
    reply = yield fill(pb.GroupDistanceRequest(space=space), **fields)
    return Detailed(reply.distance, getattr(reply, reply.WhichOneof("conventions")))


def _named(candidates: Iterable[Candidate] | Mapping[str, Candidate]) -> dict[str, dict[str, Any]]:
    """Returns each candidate's keywords, under the name that results will show."""
    listed = [candidates] if isinstance(candidates, str) else candidates
    given = [*listed.values()] if isinstance(listed, Mapping) else [*listed]
    for candidate in given:
        if not isinstance(candidate, str | Mapping):
            raise InvalidInput(
                f"a candidate is {show(candidate)}; give a measure's name, or a dict such as "
                '{"measure": "cosine", "weighting": "tfidf"}'
            )
    keywords = [{"measure": each} if isinstance(each, str) else dict(each) for each in given]
    names = map(str, listed) if isinstance(listed, Mapping) else map(_name_of, keywords)
    named: dict[str, dict[str, Any]] = {}
    for position, (name, candidate) in enumerate(zip(names, keywords, strict=True)):
        named[f"{name} #{position + 1}" if name in named else name] = candidate
    return named


def _name_of(keywords: dict[str, Any]) -> str:
    words = [
        f"{key}={value}" if isinstance(value, str | int | float) else key
        for key, value in keywords.items()
        if key != "measure"
    ]
    return " ".join([keywords.get("measure") or "default", *words])


class CollectionAnalysis(CollectionHandle[D]):
    def _space(self, measure: str | None, parameters: dict[str, Any], symmetrize: Any) -> Any:
        space = fill(pb.Space(collection=self.name), symmetrize=symmetrize)
        write_measure(space.measure, measure, parameters)
        return space

    @operation
    def cluster(
        self,
        /,
        k: int | Iterable[int] | None = None,
        method: Linkage | Literal["kmeans"] | None = None,
        *,
        distance: float | None = None,
        measure: str | None = None,
        ids: KeysLike | None = None,
        exclude: KeysLike | None = None,
        where: Where | None = None,
        symmetrize: Symmetrize | None = None,
        restarts: int | None = None,
        seed: int = 0,
        **parameters: Any,
    ) -> Steps[Clustering]:
        """Splits the items into `k` clusters, or merges them up to a `distance`.

        The default `method` is k-means if there is a `k` and the measure is Euclidean or cosine,
        else average linkage. k-means keeps the best of `restarts` starts, by default 10, and given
        a list of k it returns the one with the best silhouette. A similarity s counts as the
        distance 1 - s. `ids`, `exclude` and `where` choose the items.
        """
        space = self._space(measure, parameters, symmetrize)
        chosen = {"ids": ids, "exclude": exclude, "where": where}
        return _cluster(
            space, k, method=method, distance=distance, restarts=restarts, seed=seed, **chosen
        )

    @numeric_operation
    def group_distance(
        self,
        /,
        left: KeysLike,
        right: KeysLike,
        linkage: Linkage = "average",
        *,
        measure: str | None = None,
        symmetrize: Symmetrize | None = None,
        **parameters: Any,
    ) -> Steps[Detailed[float]]:
        """Returns the distance at which `linkage` would merge two groups of stored items."""
        space = self._space(measure, parameters, symmetrize)
        return _group_distance(space, left=left, right=right, linkage=linkage)

    @operation
    def evaluate(
        self,
        /,
        candidates: Iterable[Candidate] | Mapping[str, Candidate],
        k: int | None = None,
        *,
        sample: int | None = None,
        seed: int = 0,
        queries: ItemsLike = None,
        query_ids: KeysLike | None = None,
        label: str | None = None,
        query_labels: Iterable[Any] | None = None,
        drop: float | None = None,
    ) -> Steps[Evaluation]:
        """Shows how far the choice of measure changes the `k` nearest items, by default 10.

        A candidate is a name, or a dict such as {"measure": "euclidean", "scaling": "zscore"}; a
        dict of candidates names them. The queries are a `sample` of stored items, by default 200,
        or else `queries` or `query_ids`, which take no part in fitting. `label` names a metadata
        field to measure precision by, and `query_labels` holds the labels of `queries`. `drop` is
        the share of features that the test of stability removes, by default 0.1.
        """
        request = pb.EvaluateRequest(collection=self.name)
        fill(request, k=k, sample=sample, seed=seed, label=label, drop=drop)
        named = _named(candidates)
        for keywords in named.values():
            write_measure(request.candidates.add(), keywords.pop("measure", None), keywords)
        if queries is not None and query_ids is not None:
            raise InvalidInput("give either queries or query_ids, not both")
        if queries is not None:
            rows = as_rows(queries, "queries", records=self._holds_records)
            if rows.has_number_lists:
                yield from self._check_number_lists("queries")
            rows.write(request.queries.items, slice(0, len(rows)))
        if query_ids is not None:
            as_key_set(query_ids, "query_ids").write(request.queries.ids)
        if query_labels is not None:
            as_column(query_labels, "query_labels", at("query_labels")).write(request.query_labels)
        return Evaluation(list(named), (yield request)[-1])


class GraphAnalysis(Handle[D]):
    name: str

    @operation
    def cluster(
        self,
        k: int | None = None,
        method: Linkage = "average",
        *,
        distance: float | None = None,
        ids: KeysLike | None = None,
        exclude: KeysLike | None = None,
        hops: bool = False,
        symmetrize: Symmetrize | None = None,
    ) -> Steps[Clustering]:
        """Splits the nodes, or those in `ids`, into `k` clusters or merges them up to a `distance`.

        Nodes with no path between them never merge, so there may be more than `k` clusters. A
        directed graph needs `symmetrize`, which makes one distance of the two directions.
        """
        space = fill(pb.Space(graph=self.name), hops=hops, symmetrize=symmetrize)
        return _cluster(space, k, method=method, distance=distance, ids=ids, exclude=exclude)

    @numeric_operation
    def group_distance(
        self,
        left: KeysLike,
        right: KeysLike,
        linkage: Linkage = "average",
        *,
        hops: bool = False,
        symmetrize: Symmetrize | None = None,
    ) -> Steps[Detailed[float]]:
        """Returns the least, greatest or mean distance from the `left` nodes to the `right`."""
        space = fill(pb.Space(graph=self.name), hops=hops, symmetrize=symmetrize)
        return _group_distance(space, left=left, right=right, linkage=linkage)
