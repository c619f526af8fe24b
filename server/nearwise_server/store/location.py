"""Where a store is: in a folder, or in a PostgreSQL database."""

from importlib.util import find_spec
from pathlib import Path

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from nearwise_server.core.errors import CannotStart

Location = Path | URL


def locate(store: Path | str) -> Location:
    """No refusal quotes a URL, as any part of a malformed one may be its password."""
    if isinstance(store, Path) or "://" not in store:
        return Path(store)
    try:
        url = make_url(store)
    except (ArgumentError, ValueError):
        url = None
    if not url or url.drivername not in ("postgresql", "postgres") or store.count("@") > 1:
        raise CannotStart(
            "the store must be a folder or postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
            "with any @ in a name or password written as %40"
        )
    if not find_spec("psycopg"):
        raise CannotStart("a PostgreSQL store needs nearwise with the extra `postgres`")
    return url.set(drivername="postgresql+psycopg")


def describe(location: Location) -> str:
    """Returns a name that is safe to log."""
    if isinstance(location, Path):
        return str(location)
    return str(
        URL.create("postgresql", None, None, location.host, location.port, location.database)
    )
