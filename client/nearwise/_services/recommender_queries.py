"""Asking a recommender, and measuring it."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from nearwise._errors import InvalidInput, LimitExceeded
from nearwise._inputs.events import Messages, varying_options
from nearwise._inputs.fields import fill
from nearwise._inputs.foreign import values_of
from nearwise._inputs.keys import as_key_set, as_keys, write_key
from nearwise._inputs.split import spans
from nearwise._operation import D, Handle, operation
from nearwise._results.details import detached
from nearwise._results.hits import Hits, HitsPart, read_hits_part
from nearwise._results.messages import read_keys
from nearwise._results.metadata import read_record
from nearwise._results.recommendations import Recommendations, RecommendationsBatch, StoredEvents
from nearwise._results.recommender_report import RecommenderReport, read_report
from nearwise._services.common import at_one_revision, gather_hits
from nearwise._services.search import FEW_HITS, write_options
from nearwise._transport.steps import Gather, Steps
from nearwise._types import Key, KeysLike, Where
from nearwise.v1 import keys_pb2
from nearwise.v1 import recommender_service_pb2 as pb
from nearwise.v1.search_service_pb2 import SearchOptions

_OPTIONS = "k", "where", "exclude", "group_by", "per_group", "offset", "boost", "with_metadata"


def _options(message: SearchOptions, keywords: dict[str, Any]) -> Any:
    for name in keywords.keys() - _OPTIONS:
        raise InvalidInput(f"there is no option {name!r}; the choices are {', '.join(_OPTIONS)}")
    return write_options(message, None, keywords)


def _session(items: KeysLike | None, position: int) -> keys_pb2.Keys:
    message = keys_pb2.Keys()
    as_key_set(() if items is None else items, f"items[{position}]").write(message)
    return message


class RecommenderQueries(Handle[D]):
    name: str

    @operation
    def recommend(
        self,
        user: Key | None = None,
        k: int | None = None,
        *,
        items: KeysLike | None = None,
        where: Where | None = None,
        exclude: KeysLike | None = None,
        group_by: str | None = None,
        per_group: int | None = None,
        offset: int | None = None,
        boost: str | None = None,
        explain: bool = False,
        with_metadata: bool | Sequence[str] = False,
    ) -> Steps[Recommendations]:
        """Recommends `k` items, by default 10, that a visitor has not seen.

        The visitor is a `user`, the `items` of a session, both, or someone unknown. Popular items
        fill any places that are left. The other options are those of a collection's `search`, and
        apply before the best are chosen. `explain` gives the visitor's items behind each hit.
        """
        keywords: dict[str, Any] = {"k": k, "where": where, "exclude": exclude, "offset": offset}
        keywords.update(group_by=group_by, per_group=per_group, boost=boost)
        request = pb.RecommenderServiceRecommendRequest(recommender=self.name)
        fill(request, user=user, items=items, explain=explain or None)
        options = _options(request.options, keywords | {"with_metadata": with_metadata or None})
        if options.k <= FEW_HITS:
            try:
                reply = yield request
            except LimitExceeded:
                if not options.with_metadata:  # That can overflow one reply, but not a stream.
                    raise
            else:
                return _read_reply(reply, options.with_metadata, explain)
        batch = pb.RecommendBatchRequest(
            recommender=self.name, sessions=[request.items], options=[options], explain=explain
        )
        fill(batch, users=user)
        found: Recommendations = (yield from _read_batch([(0, batch)], 1))[0]
        return found

    @operation
    def recommend_many(
        self,
        /,
        users: KeysLike | None = None,
        k: int | Sequence[int] | None = None,
        *,
        items: Iterable[KeysLike | None] | None = None,
        explain: bool = False,
        **options: Any,
    ) -> Steps[RecommendationsBatch]:
        """Recommends for many `users`, or for sessions of `items`, with the options of `recommend`.

        An option other than `with_metadata` may be a list with one value for each visitor. So
        `exclude` is a list of ids for all, a list of such lists, or a dict from user to ids.
        """
        if users is None and items is None:
            raise InvalidInput("give users, or as items a list of ids for each session")
        keys, sessions = None if users is None else as_keys(users, "users"), None
        if items is not None:
            listed = values_of(items, "items")
            sessions = Messages([_session(each, at) for at, each in enumerate(listed)])
        count = len(keys if keys is not None else sessions or ())
        varying = varying_options(options := {"k": k, **options}, keys, count)
        shared = _options(SearchOptions(), options)
        own = None
        if varying and count:
            rows = zip(*varying.values(), strict=True)
            keywords = (dict(zip(varying, row, strict=True)) for row in rows)
            own = Messages([_options(detached(shared), each) for each in keywords])
        requests = []
        for span in spans(users=keys, items=sessions, options=own):
            request = fill(pb.RecommendBatchRequest(recommender=self.name), explain=explain)
            request.options.extend(own.messages[span] if own else [shared])
            request.sessions.extend(sessions.messages[span] if sessions else ())
            if keys is not None:
                keys.write(request.users, span)
            requests.append((span.start, request))
        return (yield from at_one_revision(partial(_read_batch, requests, count), len(requests)))

    @operation
    def similar(self, /, item: Key, k: int | None = None, **options: Any) -> Steps[Recommendations]:
        """Finds the items that most share an item's fans, by cosine. Options are `recommend`'s."""
        request = pb.SimilarItemsRequest(recommender=self.name)
        write_key(request.item, item, "item")
        has_metadata = _options(request.options, {"k": k, **options}).with_metadata
        found = yield from gather_hits(lambda _: request, [slice(0, 1)], with_metadata=has_metadata)
        return Recommendations(found[0])

    @operation
    def history(
        self, user: Key, k: int | None = None, *, with_metadata: bool = False
    ) -> Steps[StoredEvents]:
        """Returns a user's events, or the last `k`, latest first. An unknown user has none."""
        request = fill(
            pb.GetHistoryRequest(recommender=self.name), k=k, with_metadata=with_metadata
        )
        write_key(request.user, user, "user")
        return StoredEvents((yield Gather(request, lambda reply: reply.events)), with_metadata)

    @operation
    def evaluate(
        self,
        k: int = 10,
        *,
        holdout: float = 0.2,
        sample: int | None = None,
        seed: int = 0,
        with_hidden: bool = False,
    ) -> Steps[RecommenderReport]:
        """Hides a share of each user's likes, and measures how well the rest predict them.

        It hides the latest, or random ones where there are no times, and changes nothing that is
        stored. At most `sample` users are scored, by default 10,000. `with_hidden` returns the
        hidden events too, so that another model can be tried on the same split.
        """
        request = fill(
            pb.EvaluateRecommenderRequest(recommender=self.name), with_hidden=with_hidden
        )
        fill(request.protocol, k=k, holdout=holdout, sample=sample, seed=seed)
        replies = yield request
        hidden = StoredEvents([reply.hidden for reply in replies]) if with_hidden else None
        return read_report(replies[-1].report, hidden)


def _read_reply(
    reply: pb.RecommenderServiceRecommendResponse, has_metadata: bool, has_reasons: bool
) -> Recommendations:
    hits = reply.hits[:]
    ids = [hit.id.text if hit.id.HasField("text") else hit.id.integer for hit in hits]
    metadata = [read_record(hit.metadata) for hit in hits] if has_metadata else None
    because = [read_keys(hit.because).tolist() for hit in hits] if has_reasons else None
    scores = np.array([hit.score for hit in hits], np.float64)
    return Recommendations(Hits(ids, scores, metadata, reply.computed), because)


def _read_batch(
    requests: list[tuple[int, pb.RecommendBatchRequest]], count: int
) -> Steps[RecommendationsBatch]:
    """Sends each request, which comes with the position of its first visitor."""
    hits: list[HitsPart] = []
    reasons: list[HitsPart] = []
    for start, request in requests:
        first_hit, has_metadata = (
            sum(len(part.ids) for part in hits),
            request.options[0].with_metadata,
        )
        for reply in (yield request):
            if reply.HasField("because"):
                reasons.append(read_hits_part(reply.because, first_hit, False))
            else:
                hits.append(read_hits_part(reply.hits, start, has_metadata))
    return RecommendationsBatch(hits, count, reply.computed, reasons if request.explain else None)
