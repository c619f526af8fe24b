"""Stored baselines."""

import numpy as np
import pytest

import nearwise as nw
from nearwise.v1 import drift_service_pb2 as pb
from nearwise.v1 import values_pb2
from nearwise_server.catalog.baselines import BASELINE, Baseline
from nearwise_server.core.errors import Damaged
from nearwise_server.drift.counts import NumberCounts
from nearwise_server.drift.profile import ColumnProfile
from tests.support.servers import in_process, method_of, open_channel, outcome, start_call


def table(seed, rows, shift=0.0):
    random = np.random.default_rng(seed)
    return {
        "spend": np.where(random.random(rows) < 0.3, 0, random.lognormal(shift, 1, rows)),
        "city": random.zipf(2 + shift, rows).astype(str),
        "day": random.integers(19_000, 19_400, rows).astype("datetime64[D]"),
        "tags": [["a", "b"][: n % 3] for n in range(rows)],
        "void": [None] * rows,
    }


def test_a_baseline_is_small_and_answers_as_its_table(client, name):
    before = table(0, 30_000)
    info = client.create_baseline(name, before)
    assert (info.row_count, info.columns[0].kind) == (30_000, "number")
    assert info.stored_bytes < 50_000
    assert client.baseline(name) == info
    for after, drifted in (table(1, 200), []), (table(2, 5000, shift=0.3), ["spend", "city"]):
        report = client.drift(name, after)
        assert (report, report.drifted) == (client.drift(before, after), drifted)


def test_a_baseline_of_very_many_labels_raises_no_false_alarm(client, name):
    def users(seed, hot=0):
        labels = np.random.default_rng(seed).integers(10_000, 50_000, 30_000).astype(str)
        labels[:hot] = "12345"
        return {"user": labels}

    assert client.create_baseline(name, users(0)).stored_bytes < 50_000
    assert not client.drift(name, users(1)).drifted
    assert client.drift(name, users(1, hot=600)).drifted == ["user"]


def test_baselines_are_named_stored_and_backed_up(tmp_path):
    before, after = table(0, 3000), table(1, 300, shift=1)
    with in_process(tmp_path / "store") as server, nw.connect(server.address) as client:
        client.create_baseline("b", after)
        client.create_baseline("a", after)
        with pytest.raises(nw.AlreadyExists):
            client.create_baseline("b", before)
        client.create_baseline("b", before, replace=True)
        expected = client.drift("b", after)
        client.backup(tmp_path / "backup")
        client.drop_baseline("a")
    with in_process(tmp_path / "store") as server, nw.connect(server.address) as client:
        assert (client.baselines(), client.drift("b", after)) == (["b"], expected)
        client.drop_baseline("b")
        with pytest.raises(nw.NotFound):
            client.drift("b", after)
        client.restore(tmp_path / "backup")
        assert (client.baselines(), client.drift("b", after)) == (["a", "b"], expected)


def test_a_tenant_has_only_its_own_baselines(tmp_path):
    keys, rows = tmp_path / "keys.toml", {"x": [1, 2]}
    keys.write_text('[[keys]]\nkey = "tenant"\naccess = "write"\nprefix = "a/"')
    with in_process(tmp_path, api_key="root", keys_file=keys) as server:
        with nw.connect(server.address, "root") as client:
            client.create_baseline("b/theirs", rows)
        with nw.connect(server.address, "tenant") as client:
            client.create_baseline("a/mine", rows)
            assert client.baselines() == ["a/mine"]
            uses = [client.baseline, client.drop_baseline, lambda name: client.drift(name, rows)]
            for use in [*uses, lambda name: client.create_baseline(name, rows, replace=True)]:
                with pytest.raises(nw.PermissionDenied):
                    use("b/theirs")


def test_plain_rows_in_parts_are_stored_only_once_they_end(tmp_path, name):
    def part(*records, **fields):
        rows = values_pb2.Table(records=[{"fields": record} for record in records])
        return pb.CreateBaselineRequest(baseline=name, table={"rows": rows}, **fields)

    one = {"integer": 1}
    parts = [part({"x": one}, {"x": one}), part({"x": one, "y": one}, last=True)]
    with (
        in_process(tmp_path) as server,
        nw.connect(server.address) as client,
        open_channel(server.address) as channel,
    ):
        assert "INVALID" in outcome(start_call(channel, method_of(parts[0]), parts[:1]))
        assert not client.baselines()
        assert outcome(start_call(channel, method_of(parts[0]), parts)) == "OK"
        assert client.baseline(name).columns[1] == nw.ColumnSummary("y", "number", 3, 2)


@pytest.mark.parametrize(
    "spoilt",
    [
        {"values.values": np.array([2.0, 1.0])},
        {"values.counts": np.array([3, -1])},
        {"values.counts": np.array([5, 5])},
        {"column": b'["x", "colour", 2, 0]'},
    ],
)
def test_a_forged_profile_is_refused(spoilt):
    column = ColumnProfile("number", 2, 0, NumberCounts.of(np.array([1.0, 2.0])))
    [chunk] = Baseline({"x": column}).checkpoint()
    assert BASELINE.restore({}, [chunk]).profile["x"].rows == 2
    with pytest.raises(Damaged):
        BASELINE.restore({}, [chunk | spoilt])
