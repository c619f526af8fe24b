"""A backup whose checksums hold is still input: it is refused, or what it restores works."""

import io
import json
import os
import random
import struct
from contextlib import suppress
from copy import deepcopy
from datetime import date

import numpy as np
import polars as pl
import pytest

import nearwise as nw
from nearwise_server.store.chunks import checksum, decode_chunk, encode_chunk
from tests.store import contents
from tests.support.servers import in_process

ROUNDS = int(os.environ.get("NEARWISE_FUZZ_ROUNDS", 3)) * 30
MAGIC_BYTES, FRAME = 29, struct.Struct("<cQI")
ODD_VALUES = [None, -1, 0, 1.5, 2**70, float("nan"), True, "", "odd", "\ud800", [], [[1]], {}]


@pytest.fixture(scope="module")
def forge(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forged")
    with in_process(folder) as server, nw.connect(server.address, timeout=None) as client:
        contents.fill(client)
        contents.fill_since_format_2(client)
        fill_rare_forms(client)
        contents.edit(client)
        yield Forge(client, folder / "file")


def fill_rare_forms(client):
    frame = pl.DataFrame({"x": [1.0, 2, 4], "y": [0.0, 5, 1]})
    named = {"measure": "mahalanobis", "covariance": np.eye(2), "kind": "dense"}
    client.create_collection("named", ids=[1, 2, 3], items=frame, **named)
    smoothing = nw.Dirichlet(2, background={"b": 3, "a": 1})
    client.create_collection("kl", measure="kl", smoothing=smoothing, ids=[1], items=[{"a": 2}])
    client.create_collection("weighted", measure="euclidean", weights={"a": 2}).upsert([1], [{"a"}])
    client.collection("pages").patch_metadata([2], [{"on": date.min}])


def use(client, kind, name):
    """Reads a resource in the ways that would meet a bad index or type."""
    if kind == "collection":
        items = client.collection(name)
        items.info()
        for id, *_ in list(items.scan()):
            items.search(id=id, with_metadata=True, with_text=name == "pages")
            items.delete([id])
    elif kind == "graph":
        nodes = client.graph(name).export().nodes.tolist()
        client.graph(name).distances(nodes, nodes[::-1])
    elif kind == "recommender":
        client.recommender(name).recommend_many(list("abcd"), with_metadata=True)
    elif kind == "baseline":
        client.drift(name, contents.TABLE)


class Forge:
    """Holds a real backup as `resources`: by name, a heading and then each chunk."""

    def __init__(self, client, file):
        self.client, self._file, self.resources = client, file, {}
        data = io.BytesIO(self.backup())
        self._magic = data.read(MAGIC_BYTES)
        while (frame := FRAME.unpack(data.read(FRAME.size)))[0] != b"E":
            if frame[0] == b"T":
                parts = [json.loads(data.read(frame[1]))]
                self.resources[parts[0][1]] = parts
            else:
                parts.append(decode_chunk(data.read(frame[1])))

    def backup(self):
        self.client.backup(self._file)
        return self._file.read_bytes()

    def restore(self, heading, *chunks):
        frames = [("T", json.dumps(heading).encode())]
        frames += [("C", encode_chunk(chunk)) for chunk in chunks] + [("E", b"")]
        packed = [
            FRAME.pack(tag.encode(), len(data), checksum(tag, position, data=data)) + data
            for position, (tag, data) in enumerate(frames)
        ]
        self._file.write_bytes(self._magic + b"".join(packed))
        self.client.restore(self._file, replace=True)

    def changed(self, name, field, change):
        parts = deepcopy(self.resources[name])
        chunk = [each for each in parts[1:] if field in each][-1]
        chunk[field] = change(chunk[field])
        return parts


def table(change):
    return lambda data: change(pl.read_ipc_stream(data)).write_ipc_stream(None).getvalue()


def with_huge_buffers(data):
    """polars would try to allocate what the stream claims, and abort."""
    return data.replace(struct.pack("<q", 8 * 3), struct.pack("<q", 1 << 50)).replace(
        struct.pack("<q", 3), struct.pack("<q", 1 << 47)
    )


@pytest.mark.parametrize(
    ("name", "field", "change", "fault"),
    [
        ("roads", "targets", lambda targets: targets + 99, "node number"),
        ("texts", "codes", lambda codes: codes + 10**6, "points at no feature"),
        ("texts", "codes", np.zeros_like, "listed twice"),
        ("texts", "offsets", lambda offsets: offsets * 1000, "values, not"),
        ("texts", "offsets", lambda offsets: offsets[::-1], "do not rise"),
        ("texts", "ids", lambda ids: ids + "x" * 5000, "4,096 characters"),
        ("texts", "text", lambda text: text[:-1], "do not fit the text"),
        ("texts", "metadata", table(lambda frame: frame[:1]), "1 rows"),
        ("texts", "metadata", with_huge_buffers, "not valid Arrow"),
        ("topics", "weights", lambda weights: weights * np.inf, "must be finite"),
        ("topics", "weights", lambda weights: -weights, "js needs weights of at least 0"),
        ("topics", "width", lambda width: width + 1, "width of 3"),
        ("people", "records", table(lambda frame: frame.with_columns(spend=pl.lit("x"))), "spend"),
    ],
)
def test_a_forgery_is_refused_by_name(forge, name, field, change, fault):
    before = forge.backup()
    with pytest.raises(nw.InvalidInput, match=f"'{name}'.*{fault}"):
        forge.restore(*forge.changed(name, field, change))
    assert forge.backup() == before


def test_what_was_not_forged_is_restored_as_it_was(forge):
    collections = list(map(forge.client.collection, ["named", "kl", "weighted", "pages"]))

    def described():
        return repr([(each.info().parameters, list(each.scan())) for each in collections])

    before = described()
    for each in collections:
        forge.restore(*forge.resources[each.name])
    assert described() == before


def spoilt_json(value, rng):
    if not (isinstance(value, dict | list) and value and rng.random() < 0.9):
        return rng.choice(ODD_VALUES)
    place = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.15:
        del value[place]
    else:
        value[place] = spoilt_json(value[place], rng)
    return value


def spoilt_table(frame, rng):
    name = rng.choice(frame.columns)
    odd = rng.choice([1, 2**62, 0.5, np.nan, np.inf, "x", b"x", [1], [None], {"a": 1}, None])
    column = pl.Series(name, [odd] * frame.height)
    far_future = pl.lit(2**31 - 1).cast(pl.Date).alias(name)
    options = frame.with_columns(column), frame.with_columns(far_future), frame.drop(name)
    return rng.choice([*options, frame.rename({name: "*"}), frame[1:]])


def spoilt_field(name, value, rng):
    if name in ("metadata", "records"):
        return table(lambda frame: spoilt_table(frame, rng))(value)
    if isinstance(value, bytes):
        with suppress(ValueError):
            return json.dumps(spoilt_json(json.loads(value), rng)).encode()
        return rng.choice([value[1:], b"\xff" + value[1:], b"\x80" + value[1:], np.arange(3)])
    options = [value[1:], np.tile(value, 2), value[::-1], np.arange(len(value)), b"bytes"]
    options.append(np.array(["s"] * len(value), object))
    if len(value):
        one = value.copy()
        odd = [1, None, ["x"], value[0]] if value.dtype == object else [-1, 0, 9, 2**31 - 1, 2**62]
        odd += [np.nan, np.inf, 1e308] * (value.dtype.kind == "f")
        with suppress(OverflowError):
            one[rng.randrange(len(one))] = rng.choice(odd)
        options += [one] * 6
    return rng.choice(options)


def spoilt(parts, rng):
    heading, *chunks = deepcopy(parts)
    chunk, choice = rng.choice(chunks or [{}]), rng.random()
    if choice < 0.2 or not chunk:
        return [[*heading[:2], spoilt_json(heading[2], rng)], *chunks]
    field = rng.choice(list(chunk))
    if choice < 0.25:
        chunks = [each for each in chunks if each is not chunk]
    elif choice < 0.3:
        chunks.insert(rng.randrange(len(chunks)), chunk)
    elif choice < 0.4:
        del chunk[field]
    else:
        chunk[field] = spoilt_field(field, chunk[field], rng)
    return [heading, *chunks]


def test_random_forgeries_are_refused_or_harmless(forge):
    rng, accepted = random.Random(ROUNDS), 0
    for _ in range(ROUNDS):
        original = rng.choice(list(forge.resources.values()))
        try:
            forge.restore(*spoilt(original, rng))
        except (nw.InvalidInput, nw.LimitExceeded):
            continue
        accepted += 1
        with suppress(nw.InvalidInput, nw.NotFound):  # Its measure may now refuse a query.
            use(forge.client, *original[0][:2])
    assert 0 < accepted < ROUNDS / 2
