"""Creating, feeding, tuning and dropping recommenders."""

from collections.abc import Iterable
from typing import Any

from nearwise._inputs import split
from nearwise._inputs.events import (
    as_pairs,
    event_requests,
    events_of_table,
    keyed_metadata,
    metadata_requests,
)
from nearwise._inputs.fields import fill
from nearwise._inputs.keys import as_key_set, as_keys
from nearwise._inputs.metadata import as_metadata
from nearwise._inputs.scalars import check_text
from nearwise._operation import D, Handle, operation
from nearwise._progress import Progress
from nearwise._results.messages import read_into, read_set_fields
from nearwise._results.recommendations import RecommenderInfo
from nearwise._results.recommender_report import Tuning
from nearwise._services.common import list_names, write
from nearwise._services.recommender_queries import RecommenderQueries
from nearwise._transport.steps import Gather, Steps
from nearwise._types import KeysLike, TableLike
from nearwise.v1 import recommender_service_pb2 as pb

_BULK = pb.BulkWriteRecommenderRequest


class Recommender(RecommenderQueries[D]):
    """A named recommender on a server. It holds no data, and is safe to share between threads."""

    def __init__(self, parent: Handle[D], name: str) -> None:
        super().__init__(parent._driver, parent._timeout)
        self.name = name

    def __repr__(self) -> str:
        return f"<Recommender {self.name!r} at {self._driver.settings.address}>"

    def _write(self, requests: Iterable[Any]) -> Steps[Any]:
        parts = list(requests)
        parts[0].recommender = self.name
        return (yield from write(self._driver, _BULK, parts))

    @operation
    def add(
        self, users: KeysLike, items: KeysLike, *, times: Any = None, ratings: Any = None
    ) -> Steps[int]:
        """Adds events, which count in the next answer, and returns their number.

        Each argument is a column, or one value for all the events. Of a user's events on one
        item, the latest is kept. One without a time counts as the latest.
        """
        names = "users", "items", "times", "ratings"
        reply = yield from self._write(event_requests([users, items, times, ratings], names))
        return int(reply.count)

    @operation
    def remove(self, users: KeysLike, items: KeysLike | None = None) -> Steps[int]:
        """Removes events or, without `items`, forgets the users. Returns how many were stored."""
        if items is None:
            whose, which = as_key_set(users, "users"), None
        else:
            whose, which = as_pairs(users, items, ("users", "items"))
        requests = []
        for span in split.spans(users=whose, items=which):
            requests.append(pb.RemoveEventsRequest(forget=which is None))
            whose.write(requests[-1].users, span)
            if which is not None:
                which.write(requests[-1].items, span)
        return int((yield from self._write(requests)).count)

    @operation
    def set_metadata(self, items: KeysLike, metadata: TableLike = None) -> Steps[int]:
        """Replaces the metadata of items. Those that are new can be recommended from now on."""
        table = None if metadata is None else as_metadata(metadata)
        reply = yield from self._write(metadata_requests(as_keys(items, "items"), table))
        return int(reply.count)

    @operation
    def remove_items(self, items: KeysLike) -> Steps[int]:
        """Removes items with their metadata and events, and returns how many were stored."""
        keys, requests = as_key_set(items, "items"), []
        for span in split.spans(items=keys):
            requests.append(pb.RemoveItemsRequest())
            keys.write(requests[-1].items, span)
        return int((yield from self._write(requests)).count)

    @operation
    def info(self) -> Steps[RecommenderInfo]:
        """Returns the recommender's settings and size."""
        info = (yield pb.GetRecommenderRequest(recommender=self.name)).info
        min_rating = info.min_rating if info.HasField("min_rating") else None
        return read_into(RecommenderInfo, info, min_rating=min_rating)

    @operation
    def configure(self, /, **parameters: float | None) -> Steps[None]:
        """Stores `neighbours`, `rarity`, `recency`, `sharpness` and `damping`.

        Those that are left out return to their defaults.
        """
        request = pb.ConfigureRecommenderRequest()
        fill(request.parameters, **parameters)
        yield from self._write([request])

    @operation
    def tune(
        self,
        k: int = 10,
        *,
        holdout: float = 0.2,
        sample: int | None = 4000,
        seed: int = 0,
        progress: bool | None = None,
    ) -> Steps[Tuning]:
        """Chooses the parameters with the best NDCG on a validation split, and stores them.

        It never sees the events that `evaluate` hides under the same `holdout` and `seed`. It
        shows a progress bar on a terminal, unless `progress` says otherwise.
        """
        request = pb.TuneRecommenderRequest(recommender=self.name)
        fill(request.protocol, k=k, holdout=holdout, sample=sample, seed=seed)
        with Progress(f"Tuning {self.name}", progress) as bar:

            def decode(reply: pb.TuneRecommenderResponse) -> pb.TuneRecommenderResponse:
                bar.show(reply.done, reply.total)
                return reply

            replies = yield Gather(request, decode)
        best = next(reply for reply in reversed(replies) if reply.total)
        yield from self._write([pb.ConfigureRecommenderRequest(parameters=best.parameters)])
        return Tuning(read_set_fields(best.parameters), best.ndcg, best.default_ndcg)


class Recommenders(Handle[D]):
    @operation
    def create_recommender(
        self,
        name: str,
        events: TableLike = None,
        user: str = "user",
        item: str = "item",
        time: str | None = None,
        metadata: TableLike = None,
        *,
        rating: str | None = None,
        min_rating: float | None = None,
        exist_ok: bool = False,
        replace: bool = False,
    ) -> Steps[Recommender[D]]:
        """Creates a recommender from a table of events, or an empty one.

        `user`, `item`, `time` and `rating` name columns. A rating below `min_rating` is not a
        like, and only keeps the item from that user. `metadata` is a table with the `item`
        column, or a dict from id to dict, and may list items that have no event yet. If the name
        is taken, `exist_ok` keeps that recommender as it is and `replace` swaps it out.
        """
        request = pb.CreateRecommenderRequest(recommender=check_text(name, "name"))
        parts = [fill(request, min_rating=min_rating, exist_ok=exist_ok, replace=replace)]
        if events is not None:
            rating = "rating" if rating is None and min_rating is not None else rating
            parts += events_of_table(events, user, item, time, rating)
        if metadata is not None:
            parts += metadata_requests(*keyed_metadata(metadata, item))
        yield from write(self._driver, _BULK, parts)
        return Recommender(self, name)

    @operation
    def recommender(self, name: str) -> Steps[Recommender[D]]:
        """Returns the recommender of this name, or raises `NotFound`."""
        yield pb.GetRecommenderRequest(recommender=check_text(name, "name"))
        return Recommender(self, name)

    @operation
    def recommenders(self) -> Steps[list[str]]:
        """Returns the names of the recommenders, in order."""
        return (yield from list_names(pb.ListRecommendersRequest()))

    @operation
    def drop_recommender(self, name: str) -> Steps[None]:
        """Removes a recommender with its events and items, or raises `NotFound`."""
        request = pb.DropRecommenderRequest(recommender=check_text(name, "name"))
        yield from write(self._driver, _BULK, [request])
