"""Which items or nodes a call is about."""

import numpy as np

from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.core.arrays import Array, Codes
from nearwise_server.core.errors import InvalidInput, quote
from nearwise_server.core.keys import KeyIndex, Keys, factorize
from nearwise_server.items.filters import Where


def check_distinct(keys: Keys, field: str) -> None:
    distinct, positions = factorize(keys)
    if len(distinct) < len(keys):
        repeated = distinct[np.bincount(positions).argmax()]
        raise InvalidInput(f"{field} lists {quote(repeated)} twice")


def in_key_order(index: KeyIndex, codes: Array) -> Codes:
    """Seeded choices start from this order, which does not depend on the history of writes."""
    return codes[factorize(index.keys[codes])[1].argsort()].astype(np.int32)


def live_ids(snapshot: Snapshot, where: Where | None = None) -> Codes:
    """Returns the codes of the items that pass the filter, by ascending id."""
    return in_key_order(snapshot.ids, snapshot.live_ids(where))


def chosen_ids(snapshot: Snapshot, ids: Keys | None, where: Where | None) -> Keys:
    """Returns the given ids, or else all, that pass the filter."""
    if ids is None:
        return snapshot.ids.keys[live_ids(snapshot, where)]
    return ids[np.isin(snapshot.get(ids).ids, live_ids(snapshot, where))] if where else ids


def without(index: KeyIndex, keys: Keys, excluded: Keys) -> Keys:
    codes = index.find(excluded)
    return keys[~np.isin(index.find(keys), codes[codes >= 0])]
