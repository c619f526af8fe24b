"""The queries of RecommenderService."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any, Protocol

import numpy as np
from google.protobuf.message import Message

from nearwise.v1 import recommender_service_pb2 as pb
from nearwise.v1.measure_pb2 import Computed
from nearwise.v1.search_service_pb2 import SearchOptions
from nearwise_server.api.codecs.events import encode_events
from nearwise_server.api.codecs.filters import report_fields
from nearwise_server.api.codecs.hits import encode_hits, hit_rows, stored_hit_rows
from nearwise_server.api.codecs.keys import decode_key, decode_keys, encode_keys
from nearwise_server.api.codecs.search_options import decode_search_options
from nearwise_server.api.handlers.heartbeat import with_heartbeat
from nearwise_server.catalog.catalog import Catalog, Version
from nearwise_server.catalog.recommenders.recommender import RECOMMENDER, Recommender
from nearwise_server.core.arrays import Codes, Floats, offsets_of
from nearwise_server.core.errors import InvalidInput, Refusal
from nearwise_server.core.hashing import ABSENT
from nearwise_server.items.filters import AllOf
from nearwise_server.ranking.hits import Hits
from nearwise_server.recommender import evaluation, tuning
from nearwise_server.recommender.interactions import Interactions
from nearwise_server.recommender.profiles import Visitors
from nearwise_server.recommender.recommend import Answers, Wish, recommend, similar

_Request = pb.RecommenderServiceRecommendRequest
_Reply = pb.RecommenderServiceRecommendResponse

_SEARCH_ONLY = {"measure", "threshold", "within", "with_text"}
_NO_SESSION: Codes = np.empty(0, np.int32)


class _Read(Protocol):
    recommender: str
    min_revision: int


class Recommendations:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def recommend(self, request: _Request) -> _Reply:
        [reply] = self.recommend_each([request])
        if isinstance(reply, Exception):
            raise reply
        return reply

    def recommend_each(self, requests: Sequence[_Request]) -> list[_Reply | Exception]:
        """Answers requests to one recommender together. A bad one fails alone."""
        outcomes: dict[int, _Reply | Exception] = {}
        version = None
        # The request that asks for the latest revision that exists decides which all of them read.
        for position in sorted(range(len(requests)), key=lambda at: -requests[at].min_revision):
            try:
                version = self._read(requests[position])
                break
            except Refusal as refusal:
                outcomes[position] = refusal.with_traceback(None)
        if version:
            waiting = {at: request for at, request in enumerate(requests) if at not in outcomes}
            outcomes |= _answer_each(version, waiting)
        return [outcomes[position] for position in range(len(requests))]

    def recommend_batch(
        self, request: pb.RecommendBatchRequest
    ) -> Iterator[pb.RecommendBatchResponse]:
        version = self._read(request)
        data, options = version.state.data, request.options or [SearchOptions()]
        visitors = _decode_visitors(data, request)
        if len(options) not in (1, count := len(visitors.users)):
            raise InvalidInput(f"there are {count} visitors but {len(options)} `options`")
        decode = _WishDecoder(data)
        wishes = [decode(each, request.explain) for each in options]
        computed = _computed(version, wishes)
        wishes *= count if len(options) == 1 else 1
        reasons: list[Hits] = []

        def hits() -> Iterator[Hits]:
            for answers in recommend(data, version.state.parameters, visitors, wishes):
                reasons.extend([answers.reasons] if answers.reasons else [])
                yield answers.hits

        for rows in stored_hit_rows(data.listings.snapshot, hits(), options[0]):
            yield pb.RecommendBatchResponse(hits=rows, computed=computed)
        for rows in hit_rows(data.items, reasons) if reasons else ():
            yield pb.RecommendBatchResponse(because=rows, computed=computed)

    def similar_items(self, request: pb.SimilarItemsRequest) -> Iterator[pb.SimilarItemsResponse]:
        version = self._read(request)
        data = version.state.data
        wish = _WishDecoder(data)(request.options, explain=False)
        hits = similar(data, int(data.items.find(decode_key(request.item, "`item`"))[0]), wish)
        for rows in stored_hit_rows(data.listings.snapshot, [hits], request.options):
            yield pb.SimilarItemsResponse(hits=rows, computed=_computed(version, [wish]))

    def evaluate_recommender(
        self, request: pb.EvaluateRecommenderRequest
    ) -> Iterator[pb.EvaluateRecommenderResponse]:
        version, protocol = self._read(request), evaluation.Protocol(**fields_of(request.protocol))
        empty, state = pb.EvaluateRecommenderResponse(), version.state
        split = yield from with_heartbeat(lambda: evaluation.split(state.data, protocol), empty)
        report = yield from with_heartbeat(lambda: _report(version, split, protocol.k), empty)
        for part in encode_events(state, split.hidden) if request.with_hidden else ():
            yield pb.EvaluateRecommenderResponse(hidden=part)
        yield pb.EvaluateRecommenderResponse(report=report)

    def tune_recommender(
        self, request: pb.TuneRecommenderRequest
    ) -> Iterator[pb.TuneRecommenderResponse]:
        state, empty = self._read(request).state, pb.TuneRecommenderResponse()
        protocol = evaluation.Protocol(**fields_of(request.protocol))
        steps = tuning.tune(state.data, protocol, has_times=bool(state.time_type))
        while step := (yield from with_heartbeat(lambda: next(steps, None), empty)):
            fields = step._asdict()
            best = pb.RecommenderParameters(**asdict(fields.pop("best")))
            yield pb.TuneRecommenderResponse(parameters=best, **fields)

    def _read(self, request: _Read) -> Version[Recommender]:
        return self._catalog.read(RECOMMENDER, request.recommender, request.min_revision)


def fields_of(message: Message) -> dict[str, Any]:
    """Returns the fields that are set."""
    return {field.name: value for field, value in message.ListFields()}


class _WishDecoder:
    """Decodes each distinct message of options once."""

    def __init__(self, data: Interactions) -> None:
        self._data, self._known = data, dict[tuple[bytes, bool], Wish]()

    def __call__(self, options: SearchOptions, explain: bool) -> Wish:
        key = options.SerializeToString(), explain
        if key not in self._known:
            for name in sorted(_SEARCH_ONLY & fields_of(options).keys()):
                raise InvalidInput(f"`{name}` is an option of searches, not of a recommender")
            self._known[key] = Wish.of(self._data, decode_search_options(options), explain)
        return self._known[key]


def _decode_visitors(data: Interactions, request: pb.RecommendBatchRequest) -> Visitors:
    users = data.users.find(decode_keys(request.users, "`users`"))
    sessions = [data.items.find(decode_keys(each, "a session")) for each in request.sessions]
    if len(users) and len(sessions) not in (0, len(users)):
        raise InvalidInput(f"there are {len(users)} users but {len(sessions)} sessions")
    return Visitors(users if len(users) else np.full(len(sessions), ABSENT, np.int32), sessions)


def _answer_each(
    version: Version[Recommender], requests: dict[int, _Request]
) -> dict[int, _Reply | Exception]:
    data, outcomes = version.state.data, dict[int, _Reply | Exception]()
    decode, users, sessions, wishes = _WishDecoder(data), [], [], {}
    for position, request in requests.items():
        try:
            user, session = ABSENT, _NO_SESSION
            if request.HasField("user"):
                user = data.users.find(decode_key(request.user, "`user`"))[0]
            if request.HasField("items"):
                session = data.items.find(decode_keys(request.items, "`items`"))
            wishes[position] = decode(request.options, request.explain)
        except Refusal as refusal:
            outcomes[position] = refusal.with_traceback(None)
        else:
            users.append(user)
            sessions.append(session)
    visitors = Visitors(np.array(users, np.int32), sessions)
    chunks = recommend(data, version.state.parameters, visitors, list(wishes.values()))
    computed = {wish: _computed(version, [wish]) for wish in set(wishes.values())}
    for (position, wish), answers in zip(wishes.items(), _one_by_one(chunks), strict=True):
        try:
            outcomes[position] = reply = _reply(data, requests[position], answers)
            reply.computed.CopyFrom(computed[wish])
        except Refusal as refusal:
            outcomes[position] = refusal.with_traceback(None)
    return outcomes


def _one_by_one(chunks: Iterable[Answers]) -> Iterator[Answers]:
    for hits, reasons in chunks:
        offsets = offsets_of(hits.counts).tolist()
        reason_offsets = offsets_of(reasons.counts) if reasons else offsets
        for query in range(len(hits.counts)):
            start, stop = offsets[query : query + 2]
            own = Hits(
                hits.counts[query : query + 1], hits.ids[start:stop], hits.scores[start:stop]
            )
            span = slice(reason_offsets[start], reason_offsets[stop]) if reasons else slice(0)
            yield Answers(
                own,
                reasons
                and Hits(reasons.counts[start:stop], reasons.ids[span], reasons.scores[span]),
            )


def _reply(data: Interactions, request: _Request, answers: Answers) -> _Reply:
    reply, (hits, reasons) = _Reply(), answers
    encode_hits(reply, data.listings.snapshot, hits, request.options)
    for hit in reply.hits[np.count_nonzero(hits.scores) :]:
        hit.popular = True
    if reasons and request.explain:
        lists = np.split(data.items.keys[reasons.ids], reasons.counts.cumsum())
        for hit, keys in zip(reply.hits, lists, strict=False):
            encode_keys(hit.because, keys)
    return reply


def _computed(version: Version[Recommender], wishes: Iterable[Wish]) -> Computed:
    computed = Computed(larger_is_nearer=True, revision=version.revision)
    if filters := frozenset(wish.options.where for wish in wishes if wish.options.where):
        report_fields(computed, AllOf(filters), version.state.data.listings.snapshot.schema)
    return computed


def _report(version: Version[Recommender], split: evaluation.Split, k: int) -> pb.RecommenderReport:
    ours = evaluation.score(split, version.state.parameters, k)
    popular = evaluation.score(split, evaluation.POPULARITY, k)
    return pb.RecommenderReport(
        k=k,
        user_count=len(split.users),
        hidden_count=int(np.count_nonzero(split.hidden.liked)),
        by_time=bool(version.state.time_type),
        recommender=_quality(ours),
        popularity=_quality(popular),
        ndcg_gain=_estimate(ours.ndcgs - popular.ndcgs, lowest=-1),
        revision=version.revision,
    )


def _quality(outcome: evaluation.Outcome) -> pb.RankingQuality:
    recall, ndcg = _estimate(outcome.recalls), _estimate(outcome.ndcgs)
    return pb.RankingQuality(recall=recall, ndcg=ndcg, coverage=outcome.coverage)


def _estimate(values: Floats, lowest: float = 0) -> pb.MeanEstimate:
    mean, low, high = evaluation.mean_and_interval(values, lowest)
    return pb.MeanEstimate(mean=mean, low=low, high=high)
