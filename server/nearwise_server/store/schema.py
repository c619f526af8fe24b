"""The tables of the store. With `chunks.py` they are its format: a change needs a new FORMAT."""

from sqlalchemy import (
    BigInteger,
    Column,
    Connection,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    inspect,
    select,
)

from nearwise_server.core.errors import CannotStart

FORMAT = 1

tables = MetaData()

# One row. Every commit updates it first, which puts all writes in one order.
head = Table(
    "nearwise_head",
    tables,
    Column("format", Integer, nullable=False),
    Column("revision", BigInteger, nullable=False),
)

# A collection or a graph. One that replaces another under the same name has a new uid.
things = Table(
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

# A row here publishes a batch. Replaying a thing's batches in order gives its state.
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

# The outcomes of recent writes that carried a request id.
requests = Table(
    "nearwise_requests",
    tables,
    Column("revision", BigInteger, primary_key=True, autoincrement=False),
    Column("digest", LargeBinary, nullable=False),
    Column("count", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

# The rest is only in a shared store, whose servers cannot know from memory what the others did.
Index("nearwise_log_batch", log.c.batch).ddl_if(dialect="postgresql")
Index("nearwise_requests_digest", requests.c.digest).ddl_if(dialect="postgresql")

sharing_tables = MetaData()

# LruCache drops, which leave no other trace for a follower.
drops = Table(
    "nearwise_drops",
    sharing_tables,
    Column("revision", BigInteger, primary_key=True, autoincrement=False),
    Column("kind", Text, nullable=False),
    Column("name", Text, nullable=False),
)


def is_present(connection: Connection) -> bool:
    """Says whether the database holds a store, and refuses one of another format."""
    has_head = inspect(connection).has_table(head.name)
    found = connection.scalar(select(head.c.format)) if has_head else None
    if found not in (None, FORMAT):
        raise CannotStart(f"it has format {found}, and this version reads format {FORMAT}")
    return found is not None


def create(connection: Connection) -> None:
    tables.create_all(connection)
    connection.execute(head.insert(), {"format": FORMAT, "revision": 0})
