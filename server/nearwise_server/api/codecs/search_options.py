"""The options of a search on the wire."""

from nearwise.v1 import search_service_pb2 as pb
from nearwise_server.api.codecs.filters import decode_filter
from nearwise_server.api.codecs.keys import decode_keys
from nearwise_server.core.errors import InvalidInput
from nearwise_server.core.keys import Keys
from nearwise_server.ranking.options import DEFAULT_K, SearchOptions


def decode_search_options(message: pb.SearchOptions, *, among: Keys | None = None) -> SearchOptions:
    """`among` holds the ids that `within` allows, which only a graph can say."""
    has = message.HasField
    if has("per_group") and not has("group_by"):
        raise InvalidInput("`per_group` needs `group_by`")
    return SearchOptions(
        k=message.k if has("k") else None if has("threshold") else DEFAULT_K,
        threshold=message.threshold if has("threshold") else None,
        where=decode_filter(message.where) if has("where") else None,
        exclude=decode_keys(message.exclude, "`exclude`") if has("exclude") else None,
        among=among,
        offset=message.offset,
        boost=message.boost if has("boost") else None,
        group_by=message.group_by if has("group_by") else None,
        per_group=message.per_group if has("per_group") else 1,
    )
