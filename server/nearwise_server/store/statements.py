"""Runs the statements that every commit needs, whose parameters are all named, single values.

On SQLite they go straight to the driver, as SQLAlchemy would take longer than the database does.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from sqlalchemy import Connection
from sqlalchemy.dialects import sqlite

_SQLITE = sqlite.dialect(paramstyle="named")


def execute_many(connection: Connection, statement: Any, rows: Sequence[Mapping[str, Any]]) -> None:
    if rows and connection.dialect.name == "sqlite":
        driver_of(connection).executemany(_sqlite_text(statement, *rows[0]), rows)
    elif rows:
        connection.execute(statement, rows)


def fetch_one(connection: Connection, query: Any, **parameters: object) -> Sequence[Any]:
    if connection.dialect.name != "sqlite":
        return connection.execute(query, parameters).one()
    [row] = driver_of(connection).execute(_sqlite_text(query), parameters)
    return tuple(row)


def driver_of(connection: Connection) -> Any:
    return connection.connection.driver_connection


@cache
def _sqlite_text(statement: Any, *columns: str) -> str:
    return str(statement.compile(dialect=_SQLITE, column_keys=list(columns)))
