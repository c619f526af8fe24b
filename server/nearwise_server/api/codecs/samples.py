"""Raw observations and their bins on the wire."""

import numpy as np

from nearwise.v1 import items_pb2
from nearwise.wire import get_array
from nearwise_server.api.codecs.columns import decode_column
from nearwise_server.core.errors import InvalidInput
from nearwise_server.core.limits import BINS, check_limit
from nearwise_server.items.bins import Bins
from nearwise_server.items.samples import Sample


def decode_sample(message: items_pb2.Sample, field: str) -> Sample:
    """Returns a sample. `field` names it in refusals."""
    bins = decode_bins(message.bins, f"the bins of {field}")
    return Sample(decode_column(message.values, field), bins, field)


def decode_bins(message: items_pb2.Bins, field: str) -> Bins | None:
    """Returns the bins, or None for an empty message."""
    if message.HasField("count"):
        if message.edges:
            raise InvalidInput(f"{field} have both a count and edges; give one")
        if message.count < 1:
            raise InvalidInput(f"{field} must number at least 1, not {message.count}")
        check_limit(f"the number of {field}", message.count, BINS)
        return Bins(count=message.count)
    if not message.edges:
        return None
    edges = get_array(message.edges, np.float64)
    # The end bins are open already, so infinite ends add nothing.
    edges = edges[int(edges[0] == -np.inf) : len(edges) - int(edges[-1] == np.inf)]
    check_limit(f"the number of {field}", len(edges) + 1, BINS)
    if not (np.isfinite(edges).all() and (edges[1:] > edges[:-1]).all()):
        raise InvalidInput(f"{field} need edges that are finite and rise strictly")
    return Bins(edges=tuple(edges.tolist()))
