"""The tables of the store.

With `chunks.py` and each kind's chunks they are the stored format. A change to any of them needs a
new FORMAT, a step in `migrations.py`, and a recording by `python -m tests.store.test_formats`.
"""

import secrets

from sqlalchemy import (
    BigInteger,
    Column,
    Connection,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    inspect,
    literal,
    select,
)

FORMAT = 2

tables = MetaData()

# One row. Every commit locks it first, which puts all writes in one order.
head = Table(
    "nearwise_head",
    tables,
    Column("format", Integer, nullable=False),
    Column("last_revision", BigInteger, nullable=False),
)

# A resource, such as a collection or a graph. Replacing one under the same name gives a new uid.
resources = Table(
    "nearwise_things",
    tables,
    Column("uid", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("settings", Text, nullable=False),  # JSON.
    Column("checksum", BigInteger, nullable=False),  # Of the columns above.
    Column("revision", BigInteger, nullable=False),  # Of its latest write.
    Column("floor", BigInteger, nullable=False),  # Of its creation or latest checkpoint.
    Column("batches", BigInteger, nullable=False),  # Its rows in the log, so that a loss shows.
    UniqueConstraint("kind", "name"),
    sqlite_with_rowid=False,
)

# A row here publishes a batch. Replaying a resource's batches in order gives its state.
log = Table(
    "nearwise_log",
    tables,
    Column("uid", Text, primary_key=True),
    Column("revision", BigInteger, primary_key=True),
    Column("batch", Text, nullable=False),
    Column("chunks", Integer, nullable=False),
    Column("checksum", BigInteger, nullable=False),  # Of the columns above.
    sqlite_with_rowid=False,
)

# Chunks of a batch that is not in the log are being staged, or are garbage.
chunks = Table(
    "nearwise_chunks",
    tables,
    Column("batch", Text, primary_key=True),  # Starts with the time at which staging began.
    Column("position", Integer, primary_key=True),
    Column("checksum", BigInteger, nullable=False),  # Of the other columns.
    Column("data", LargeBinary, nullable=False),
)

# The outcomes of recent writes that carried a request id. Merged writes share a revision.
requests = Table(
    "nearwise_requests",
    tables,
    Column("revision", BigInteger, primary_key=True, autoincrement=False),
    Column("digest", LargeBinary, primary_key=True),
    Column("count", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

# The rest is only in a shared store, whose servers cannot know from memory what the others did.
_sharing_tables = MetaData()
_SHARING_INDEXES = {
    "nearwise_log_batch": "nearwise_log (batch)",
    "nearwise_requests_digest": "nearwise_requests (digest)",
    "nearwise_writers_revision": "nearwise_writers (revision)",
}

# Recent drops, which leave no other trace for a follower.
drops = Table(
    "nearwise_drops",
    _sharing_tables,
    Column("revision", BigInteger, primary_key=True, autoincrement=False),
    Column("kind", Text, nullable=False),
    Column("name", Text, nullable=False),
)

# A version vector: the last commit of each run of a replica. See `lineage.py`.
writers = Table(
    "nearwise_writers",
    _sharing_tables,
    Column("writer", Text, primary_key=True),
    Column("revision", BigInteger, nullable=False),
)


def prepare_for_sharing(connection: Connection) -> None:
    """Adds what only a shared store needs, unless it is there."""
    if not inspect(connection).has_table(writers.name):
        _sharing_tables.create_all(connection)
        for name, columns in _SHARING_INDEXES.items():
            connection.exec_driver_sql(f"CREATE INDEX IF NOT EXISTS {name} ON {columns}")
        first = select(literal(secrets.token_hex(8)), head.c.last_revision)
        connection.execute(writers.insert().from_select(["writer", "revision"], first))
