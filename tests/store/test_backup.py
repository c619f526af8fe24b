"""Backing up a running server, and restoring to another."""

import random

import numpy as np
import pytest

import nearwise as nw
from nearwise.v1 import admin_service_pb2 as pb
from nearwise_server.api.handlers import admin
from nearwise_server.core.errors import Unavailable
from tests.store import contents
from tests.support.servers import in_process, method_of, open_channel, outcome, start_call


@pytest.fixture
def filled(tmp_path):
    with in_process(tmp_path / "old") as server, nw.connect(server.address, timeout=None) as client:
        contents.fill(client)
        yield client


@pytest.fixture
def empty(tmp_path):
    with in_process(tmp_path / "new") as server, nw.connect(server.address, timeout=None) as client:
        yield client


def test_a_backup_is_one_moment_of_a_server_that_takes_writes(filled, tmp_path):
    rows = np.random.default_rng(0).random((150, 10_000))
    filled.create_collection("a large one", kind="dense", ids=range(150), items=rows)
    expected, request = contents.read(filled), pb.BackupRequest()
    filled.backup(tmp_path / "quiet")
    with open_channel(filled.address) as channel:
        parts = start_call(channel, method_of(request), [request])
        first = next(parts)
        contents.edit(filled)
        (tmp_path / "file").write_bytes(b"".join(part.data for part in [first, *parts]))
    assert (tmp_path / "file").read_bytes() == (tmp_path / "quiet").read_bytes()
    with in_process(tmp_path / "new") as server, nw.connect(server.address) as client:
        client.restore(tmp_path / "file")
    with in_process(tmp_path / "new") as server, nw.connect(server.address) as client:
        assert contents.read(client) == expected


def test_a_restore_is_all_or_nothing(filled, empty, tmp_path):
    filled.backup(file := tmp_path / "file")
    empty.create_graph("roads", [(1, 2)])
    with pytest.raises(nw.AlreadyExists, match="roads"):
        empty.restore(file)
    with pytest.raises(nw.NotFound, match="typo"):
        empty.restore(file, only=["texts", "typo"])
    assert (empty.collections(), empty.graphs()) == ([], ["roads"])
    empty.restore(file, only=["texts"])
    assert empty.collections() == ["texts"]
    empty.restore(file, replace=True)
    assert contents.read(empty) == contents.read(filled)


def test_a_restore_whose_reply_is_lost_is_applied_once(filled, tmp_path, monkeypatch):
    restore, replies = admin.restore_backup, []

    def unanswered(*arguments):
        replies.append(restore(*arguments))
        if len(replies) == 1:
            with nw.connect(filled.address) as other:
                other.collection("texts").upsert(["meanwhile"], ["grey seal"])
            raise Unavailable("the connection broke")
        return replies[-1]

    filled.backup(tmp_path / "file")
    monkeypatch.setattr(admin, "restore_backup", unanswered)
    filled.restore(tmp_path / "file", replace=True)
    assert replies == [replies[0]] * 2
    assert list(filled.collection("texts").search("grey seal", k=1).ids) == ["meanwhile"]


def test_a_failed_backup_leaves_the_last_one(filled, tmp_path):
    (tmp_path / "file").write_text("the last one")
    filled.close()
    with pytest.raises(nw.Error):
        filled.backup(tmp_path / "file")
    assert [path.read_text() for path in tmp_path.glob("file*")] == ["the last one"]


def test_any_cut_or_changed_byte_is_refused(filled, empty, tmp_path):
    filled.backup(tmp_path / "file")
    data, rng = (tmp_path / "file").read_bytes(), random.Random(0)
    spoilt = [data + b"\0", data * 2]
    for at in [*range(50), *rng.sample(range(len(data)), 100), *range(len(data) - 15, len(data))]:
        spoilt += [data[:at], data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :]]
    with open_channel(empty.address) as channel:
        for request in (pb.RestoreRequest(data=each) for each in spoilt):
            call = start_call(channel, method_of(request), [request])
            assert outcome(call) == "INVALID_ARGUMENT/INVALID_INPUT"
    assert empty.collections() == empty.graphs() == []
