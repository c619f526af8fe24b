"""Some of a collection's items, to be searched as the whole collection would be."""

from dataclasses import replace

from nearwise_server.collection.segments import parts_of
from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.core.arrays import Codes
from nearwise_server.measures.scorer import Scorer


class Excerpt(Snapshot):
    """It is searched under the scorer of the whole, whose traits decide what counts as a hit."""

    def check(self, scorer: Scorer) -> None:
        """Its maker has checked the whole collection."""


def excerpt_of(whole: Snapshot, ids: Codes) -> Excerpt:
    """Copies the items, from shards if need be, so that they get an index of their own."""
    items, _ = whole.gather(ids)
    tally = replace(whole.tally, items=len(ids), entries=len(items.rows.weights))
    numbering = whole.dense, whole.width, whole.ids, whole.vocabulary
    return Excerpt(*numbering, tuple(parts_of(items)), tally, whole.schema, whole.attributes)
