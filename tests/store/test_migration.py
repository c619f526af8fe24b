"""Bringing a store of format 1 up to date is all or nothing, on both databases."""

import gzip
import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from sqlalchemy import URL, create_engine, inspect

import nearwise as nw
from nearwise_server.core.errors import CannotStart
from nearwise_server.store import migrations
from nearwise_server.store.location import locate
from nearwise_server.store.opening import open_store
from nearwise_server.store.records import Receipt
from nearwise_server.store.sqlite import FILE_NAME
from tests.store import contents
from tests.store.test_formats import RECORDED
from tests.support import postgres
from tests.support.servers import in_process

# Opens copies of a store, killing itself before the first statement, then the second, and so on.
KILLED_AT_EACH_STATEMENT = """
import itertools, os, shutil, signal, sys
from pathlib import Path
from sqlalchemy import Engine, event
from nearwise_server.store.sqlite import Sqlite

for number in itertools.count():
    folder = shutil.copytree(sys.argv[1], Path(sys.argv[2], str(number)))
    if not os.fork():
        statements = itertools.count()
        def count(*_):
            if next(statements) == number:
                os.kill(os.getpid(), signal.SIGKILL)
        event.listen(Engine, "before_cursor_execute", count)
        event.listen(Engine, "commit", count)
        Sqlite(folder)
        os._exit(0)
    if not os.WIFSIGNALED(status := os.wait()[1]):
        sys.exit(os.waitstatus_to_exitcode(status))
"""

POSTGRES_FORMAT_1 = """
CREATE TABLE nearwise_head (format integer NOT NULL, revision bigint NOT NULL);
CREATE TABLE nearwise_things (uid text PRIMARY KEY, kind text NOT NULL, name text NOT NULL,
    settings text NOT NULL, checksum bigint NOT NULL, revision bigint NOT NULL,
    floor bigint NOT NULL, batches bigint NOT NULL, UNIQUE (kind, name));
CREATE TABLE nearwise_log (uid text, revision bigint, batch text NOT NULL, chunks integer NOT NULL,
    checksum bigint NOT NULL, PRIMARY KEY (uid, revision));
CREATE TABLE nearwise_chunks (batch text, position integer, checksum bigint NOT NULL,
    data bytea NOT NULL, PRIMARY KEY (batch, position));
CREATE TABLE nearwise_requests (revision bigint PRIMARY KEY, digest bytea NOT NULL,
    count bigint NOT NULL);
CREATE TABLE nearwise_drops (revision bigint PRIMARY KEY, kind text NOT NULL, name text NOT NULL);
CREATE INDEX nearwise_log_batch ON nearwise_log (batch);
CREATE INDEX nearwise_requests_digest ON nearwise_requests (digest);
"""


@pytest.fixture
def old(tmp_path):
    (tmp_path / "old").mkdir()
    data = gzip.decompress((RECORDED / "1" / "store.gz").read_bytes())
    (tmp_path / "old" / FILE_NAME).write_bytes(data)
    return tmp_path / "old"


@pytest.fixture
def old_url(old):
    """A PostgreSQL store of format 1, with the rows of the recorded one."""
    if not postgres.IS_INSTALLED:
        pytest.skip("PostgreSQL or psycopg is not installed")
    import psycopg

    url = postgres.running().url(old)
    with psycopg.connect(url) as target, closing(sqlite3.connect(old / FILE_NAME)) as source:
        target.execute(POSTGRES_FORMAT_1)
        for table in ("head", "things", "log", "chunks", "requests"):
            for row in source.execute(f"SELECT * FROM nearwise_{table}"):
                slots = ", ".join(["%s"] * len(row))
                target.execute(f"INSERT INTO nearwise_{table} VALUES ({slots})", row)
    return url


def dump(folder):
    with closing(sqlite3.connect(folder / FILE_NAME)) as connection:
        return list(connection.iterdump())


def layout(url):
    engine = create_engine(url)
    found = inspect(engine)
    tables = {
        table: (
            [(each["name"], str(each["type"])) for each in found.get_columns(table)],
            found.get_pk_constraint(table)["constrained_columns"],
            sorted(each["column_names"] for each in found.get_indexes(table)),
        )
        for table in found.get_table_names()
    }
    engine.dispose()
    return tables


def test_a_kill_at_any_statement_leaves_format_1_whole(old, tmp_path):
    before, copies = dump(old), tmp_path / "copies"
    subprocess.run([sys.executable, "-c", KILLED_AT_EACH_STATEMENT, old, copies], check=True)
    *killed, finished = sorted(copies.iterdir(), key=lambda folder: int(folder.name))
    assert len(killed) > 8
    assert dump(finished) != before
    for folder in killed:
        assert dump(folder) == before
        open_store(folder, is_worker=False).close()
        assert dump(folder) == dump(finished)


def test_a_migrated_folder_has_a_new_one_s_tables_and_its_own_receipts(old, tmp_path):
    with closing(sqlite3.connect(old / FILE_NAME)) as connection:
        rows = connection.execute("SELECT * FROM nearwise_requests").fetchall()
    folders = old, tmp_path / "new"
    with closing(open_store(old, False)) as store, closing(open_store(folders[1], False)):
        assert (
            store.recover()[1] == {digest: Receipt(at, count) for at, digest, count in rows} != {}
        )
    migrated, new = (layout(URL.create("sqlite", database=str(f / FILE_NAME))) for f in folders)
    assert migrated == new


def test_postgres_migrates_whole_or_not_at_all(old_url, tmp_path, monkeypatch):
    def tables(url):
        return layout(url.replace("postgresql", "postgresql+psycopg"))

    def cut_off(connection):
        migrations._to_format_2(connection)
        connection.exec_driver_sql("SELECT pg_terminate_backend(pg_backend_pid())")

    before = tables(old_url)
    with monkeypatch.context() as patch:
        patch.setattr(migrations, "_STEPS", [cut_off])
        with pytest.raises(CannotStart, match="terminating connection"):
            open_store(locate(old_url), False)
    assert tables(old_url) == before
    with in_process(old_url) as server, nw.connect(server.address, timeout=None) as client:
        assert contents.read(client) == json.loads((RECORDED / "1" / "contents.json").read_text())
        client.drop_graph("roads")
    open_store(locate(new_url := postgres.running().url(tmp_path)), False).close()
    assert tables(old_url) == tables(new_url)


def test_a_replica_of_format_1_cannot_go_on_after_a_migration(old_url):
    import psycopg

    poll = "SELECT revision FROM nearwise_head"
    assert postgres.execute(old_url, poll)
    open_store(locate(old_url), False).close()
    for statement in (poll, "UPDATE nearwise_head SET revision = revision + 0"):
        with pytest.raises(psycopg.errors.UndefinedColumn):
            postgres.execute(old_url, statement)
