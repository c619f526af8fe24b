"""The data folder on a disk that loses data or fills up, and under an old SQLite."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import Engine, event

from nearwise_server.core.errors import CannotStart
from nearwise_server.store.sqlite import FILE_NAME, Sqlite
from nearwise_server.store.watermark import WATERMARK_NAME
from tests.catalog.lists import LIST, append, disk_bytes, opened, values
from tests.support.servers import wait_until

pytestmark = pytest.mark.embedded


@pytest.fixture
def killed(tmp_path):
    """A folder as a kill leaves it, with 31 writes in the write-ahead log."""
    with opened(tmp_path / "live") as catalog:
        catalog.replica.maintenance.stop()
        catalog.create(LIST, "a", {})
        for number in range(30):
            catalog.write(LIST, "a", append(number))
        return shutil.copytree(tmp_path / "live", tmp_path / "killed")


def test_a_kill_alone_is_not_taken_for_a_loss(killed):
    with opened(killed) as catalog:
        assert values(catalog) == tuple(range(30))


@pytest.mark.parametrize("lost", ["its bytes", "the file", "its bytes and the watermark"])
def test_a_lost_database_is_not_taken_for_a_new_one(killed, lost):
    (killed / FILE_NAME).write_bytes(b"")
    if lost != "its bytes":
        (killed / (FILE_NAME if lost == "the file" else WATERMARK_NAME)).unlink()
    before = {path: path.read_bytes() for path in killed.iterdir()}
    with pytest.raises(CannotStart, match="data is missing"):
        opened(killed)
    assert {path: path.read_bytes() for path in killed.iterdir()} == before


def test_a_flipped_bit_in_the_wal_stops_every_start_until_the_loss_is_accepted(killed):
    wal = bytearray((killed / f"{FILE_NAME}-wal").read_bytes())
    wal[len(wal) // 2 + 100] ^= 1
    (killed / f"{FILE_NAME}-wal").write_bytes(wal)
    for _ in range(2):
        with pytest.raises(CannotStart, match="data is missing: it had reached revision 31"):
            opened(killed)
    (killed / WATERMARK_NAME).unlink()
    with opened(killed) as catalog:
        kept = values(catalog)
    assert 0 < len(kept) < 30
    assert kept == tuple(range(len(kept)))


def test_commits_ask_for_the_strongest_flush(tmp_path):
    with closing(Sqlite(tmp_path)) as database, database.snapshot() as connection:
        names = "synchronous", "fullfsync", "checkpoint_fullfsync"
        assert [connection.exec_driver_sql(f"PRAGMA {n}").scalar() for n in names] == [2, 1, 1]


def test_no_statement_needs_returning_which_sqlite_3_34_lacks(tmp_path):
    def note(connection, _):
        connection.set_trace_callback(statements.add)

    statements = set()
    event.listen(Engine, "connect", note)
    try:
        with opened(tmp_path) as catalog:
            catalog.create(LIST, "a", {}, append(1, padding=2 << 20), request_id="r")
            catalog.create(LIST, "b", {}, append(1))
            catalog.drop(LIST, "b")
            wait_until(lambda: disk_bytes(tmp_path) < 1 << 20)  # A checkpoint and a sweep.
    finally:
        event.remove(Engine, "connect", note)
    assert any(each.startswith("DELETE FROM nearwise_log") for each in statements)
    assert [each for each in statements if "RETURNING" in each] == []


def test_too_old_a_sqlite_is_named_at_the_start(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 22, 0))
    with pytest.raises(CannotStart, match=r"3\.25 is needed"):
        opened(tmp_path)


def test_on_a_full_disk_it_starts_and_reads_and_a_drop_makes_room(tmp_path):
    """Runs `full_disk.py` on a file system of 24 MiB that only that process sees."""
    mount = 'mount -t tmpfs -o size=24m none "$0" && exec "$@"'
    private = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", mount, tmp_path]
    if not shutil.which("unshare") or subprocess.run([*private, "true"], check=False).returncode:
        pytest.skip("it needs Linux's user namespaces")
    command = [*private, sys.executable, "-m", "tests.store.full_disk", tmp_path]
    root = Path(__file__).parents[2]
    subprocess.run(command, check=True, cwd=root, env=os.environ, timeout=300)
