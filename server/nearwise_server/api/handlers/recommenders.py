"""RecommenderService: its writes and descriptions. `recommendations.py` has its queries."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from functools import partial

import numpy as np

from nearwise.v1 import recommender_service_pb2 as pb
from nearwise_server.api.codecs.columns import value_type
from nearwise_server.api.codecs.enums import set_enum
from nearwise_server.api.codecs.events import WritePart, decode_write, encode_events
from nearwise_server.api.codecs.keys import decode_key, key_type
from nearwise_server.api.codecs.writes import read_parts
from nearwise_server.api.handlers.paging import page_of_names
from nearwise_server.api.handlers.recommendations import Recommendations, fields_of
from nearwise_server.catalog.catalog import Receipt, Version
from nearwise_server.catalog.recommenders import edits
from nearwise_server.catalog.recommenders.recommender import RECOMMENDER, Recommender
from nearwise_server.core.errors import AlreadyExists, InvalidInput, quote
from nearwise_server.core.keys import factorize
from nearwise_server.core.memory import budget
from nearwise_server.recommender.parameters import Parameters


class Handler(Recommendations):
    def create_recommender(
        self, request: pb.CreateRecommenderRequest
    ) -> pb.CreateRecommenderResponse:
        return pb.CreateRecommenderResponse(revision=self._create(request).revision)

    def get_recommender(self, request: pb.GetRecommenderRequest) -> pb.GetRecommenderResponse:
        return pb.GetRecommenderResponse(info=_describe(request.recommender, self._read(request)))

    def list_recommenders(self, request: pb.ListRecommendersRequest) -> pb.ListRecommendersResponse:
        names, token = page_of_names(self._catalog, RECOMMENDER, request)
        return pb.ListRecommendersResponse(names=names, next_page_token=token)

    def drop_recommender(self, request: pb.DropRecommenderRequest) -> pb.DropRecommenderResponse:
        receipt = self._catalog.drop(RECOMMENDER, request.recommender, request.request_id)
        return pb.DropRecommenderResponse(revision=receipt.revision)

    def configure_recommender(
        self, request: pb.ConfigureRecommenderRequest
    ) -> pb.ConfigureRecommenderResponse:
        edit = partial(edits.configure, parameters=Parameters(**fields_of(request.parameters)))
        receipt = self._catalog.write(RECOMMENDER, request.recommender, edit, request.request_id)
        return pb.ConfigureRecommenderResponse(revision=receipt.revision)

    def add_events(self, request: pb.AddEventsRequest) -> pb.AddEventsResponse:
        receipt = self._write(request)
        return pb.AddEventsResponse(revision=receipt.revision, count=receipt.count)

    def remove_events(self, request: pb.RemoveEventsRequest) -> pb.RemoveEventsResponse:
        receipt = self._write(request)
        return pb.RemoveEventsResponse(revision=receipt.revision, count=receipt.count)

    def set_item_metadata(self, request: pb.SetItemMetadataRequest) -> pb.SetItemMetadataResponse:
        receipt = self._write(request)
        return pb.SetItemMetadataResponse(revision=receipt.revision, count=receipt.count)

    def remove_items(self, request: pb.RemoveItemsRequest) -> pb.RemoveItemsResponse:
        receipt = self._write(request)
        return pb.RemoveItemsResponse(revision=receipt.revision, count=receipt.count)

    def bulk_write_recommender(
        self, requests: Iterator[pb.BulkWriteRecommenderRequest]
    ) -> pb.BulkWriteRecommenderResponse:
        parts: Iterator[WritePart] = read_parts(requests)
        first = next(parts)
        if isinstance(first, pb.CreateRecommenderRequest):
            receipt = self._create(first, parts)
        else:
            receipt = self._write(first, parts)
        return pb.BulkWriteRecommenderResponse(revision=receipt.revision, count=receipt.count)

    def get_history(self, request: pb.GetHistoryRequest) -> Iterator[pb.GetHistoryResponse]:
        if request.k < 0:
            raise InvalidInput(f"`k` is {request.k}; it must not be negative")
        state = self._read(request).state
        events = state.data.events_of(state.data.users.find(decode_key(request.user, "`user`")))
        order = np.lexsort((factorize(state.data.items.keys[events.items])[1], -events.times))
        latest = events.at(order[: request.k if request.HasField("k") else None])
        for part in encode_events(state, latest, request.with_metadata):
            yield pb.GetHistoryResponse(events=part)

    def _create(
        self, request: pb.CreateRecommenderRequest, rest: Iterable[WritePart] = ()
    ) -> Receipt:
        name, min_rating = request.recommender, fields_of(request).get("min_rating")
        if not math.isfinite(request.min_rating):
            raise InvalidInput(f"`min_rating` is {min_rating}; it must be finite")
        receipt = self._catalog.create(
            RECOMMENDER,
            name,
            {"min_rating": min_rating},
            decode_write(request, rest),
            exist_ok=request.exist_ok,
            replace=request.replace,
            request_id=request.request_id,
        )
        may_differ = request.exist_ok and min_rating is not None
        if may_differ and self._catalog.read(RECOMMENDER, name).state.min_rating != min_rating:
            raise AlreadyExists(f"recommender {quote(name)} exists with another `min_rating`")
        return receipt

    def _write(self, first: WritePart, rest: Iterable[WritePart] = ()) -> Receipt:
        with budget.insisting(isinstance(first, pb.RemoveEventsRequest | pb.RemoveItemsRequest)):
            write = decode_write(first, rest)
            return self._catalog.write(RECOMMENDER, first.recommender, write, first.request_id)


def _describe(name: str, version: Version[Recommender]) -> pb.RecommenderInfo:
    state, data = version.state, version.state.data
    schema = data.listings.snapshot.schema
    info = pb.RecommenderInfo(
        name=name,
        user_count=data.user_count,
        item_count=data.item_count,
        event_count=data.like_count + data.dislike_count,
        like_count=data.like_count,
        user_type=key_type(data.users),
        item_type=key_type(data.items),
        min_rating=state.min_rating,
        parameters=pb.RecommenderParameters(**asdict(state.parameters)),
        metadata_fields={field: value_type(kind) for field, kind in schema.items()},
        memory_bytes=state.memory_bytes,
        revision=version.revision,
    )
    set_enum(info, "time_type", state.time_type or "unspecified")
    return info
