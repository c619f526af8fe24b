"""Where a store is: in a folder, or in a PostgreSQL database."""

import re
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import quote

from nearwise_server.core.errors import CannotStart

_PASSWORD = re.compile(r"^(\w+://[^:/]*:)([^@]*)(?=@)")


@dataclass(frozen=True)
class PostgresAddress:
    parameters: dict[str, str] = field(repr=False)  # libpq's, which may hold a password.


Location = Path | PostgresAddress


def locate(store: Path | str) -> Location:
    """No refusal quotes a URL, as any part of a malformed one may be its password."""
    if isinstance(store, Path) or "://" not in store:
        return Path(store)
    if not store.startswith(("postgresql://", "postgres://")) or store.count("@") > 1:
        raise _malformed()
    if not find_spec("psycopg"):
        raise CannotStart("a PostgreSQL store needs nearwise with the extra `postgres`")
    import psycopg.conninfo

    # libpq would take a slash in the password for the end of the host.
    url = _PASSWORD.sub(lambda match: match[1] + quote(match[2], safe="%"), store)
    try:
        parameters = {key: str(v) for key, v in psycopg.conninfo.conninfo_to_dict(url).items()}
    except (psycopg.Error, ValueError):
        raise _malformed() from None
    if not re.fullmatch(r"[\d,]*", parameters.get("port", "")):
        raise _malformed()
    return PostgresAddress(parameters)


def describe(location: Location) -> str:
    """Returns a name that is safe to log."""
    if isinstance(location, Path):
        return str(location)
    host, port, database = (location.parameters.get(key, "") for key in ("host", "port", "dbname"))
    hosts, ports = host.split(","), port.split(",")
    ports *= len(hosts) if len(ports) == 1 else 1
    servers = (f"{name}:{number}".rstrip(":") for name, number in zip(hosts, ports, strict=False))
    return f"postgresql://{','.join(servers)}/{database}"


def _malformed() -> CannotStart:
    return CannotStart(
        "the store must be a folder or postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with only "
        "libpq's parameters, and with any @ or % in a name or password written as %40 or %25"
    )
