"""Lists of names, a page at a time."""

from typing import Any, Protocol

from nearwise_server.catalog.catalog import Catalog
from nearwise_server.catalog.state import Kind
from nearwise_server.core.errors import InvalidInput
from nearwise_server.core.limits import NAMES_PER_PAGE


class PageRequest(Protocol):
    page_size: int
    page_token: str
    min_revision: int


def page_of_names(catalog: Catalog, kind: Kind[Any], request: PageRequest) -> tuple[list[str], str]:
    """Returns some names, and the token of the next page: empty after the last."""
    if request.page_size < 0:
        raise InvalidInput(f"page_size is {request.page_size}; it cannot be negative")
    size = min(request.page_size or NAMES_PER_PAGE, NAMES_PER_PAGE)
    names = catalog.names(kind, request.page_token, size + 1, request.min_revision)
    return names[:size], names[size - 1] if len(names) > size else ""
