"""Fixtures for reading files and running the command."""

import itertools
import json
import sys

import numpy as np
import polars as pl
import pytest

import nearwise as nw
from nearwise_cli import readers
from nearwise_cli.main import main
from tools.with_server import serving


def _plain_items(data):
    items = data.items
    if isinstance(items, nw.SparseRows):
        spans = [slice(*pair) for pair in itertools.pairwise(items.offsets.tolist())]
        features = items.features.to_list()
        if items.weights is None:
            return [set(features[span]) for span in spans]
        return [dict(zip(features[span], items.weights[span], strict=True)) for span in spans]
    if isinstance(items, pl.DataFrame):
        return items.to_dicts()
    return items.tolist() if isinstance(items, np.ndarray) else items.to_list()


def as_plain(data):
    """Returns a graph's edges, or each item by its id."""
    if isinstance(data, readers.FileGraph):
        return data.edges.rows()
    return dict(zip(data.ids, _plain_items(data), strict=True))


@pytest.fixture
def plain():
    return as_plain


@pytest.fixture
def save(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(save):
    """Reads content as a file of the given name."""
    return lambda content, name="data.csv", **options: readers.read(save(content, name), **options)


@pytest.fixture(scope="session")
def address(tmp_path_factory):
    """A server that needs no API key."""
    with serving(tmp_path_factory.mktemp("store")) as listening:
        yield listening


@pytest.fixture(scope="session")
def client(address):
    with nw.connect(address, timeout=120) as connected:
        yield connected


class Command:
    """Runs `nearwise` in this process."""

    def __init__(self, capsys, monkeypatch):
        self._capsys, self._monkeypatch = capsys, monkeypatch

    def run(self, *arguments):
        self._monkeypatch.setattr(sys, "argv", ["nearwise", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, self._capsys.readouterr()

    def __call__(self, *arguments):
        code, printed = self.run(*arguments)
        assert code == 0, printed.err
        return printed.out

    def json(self, *arguments):
        return json.loads(self(*arguments, "--format", "json"), parse_constant=pytest.fail)

    def error(self, *arguments):
        """Returns the one line that a failing command prints."""
        code, printed = self.run(*arguments)
        assert (code, printed.out) == (1, "")
        [line] = printed.err.splitlines()
        return line


@pytest.fixture
def nearwise(address, capsys, monkeypatch):
    monkeypatch.setenv("NEARWISE_SERVER", address)
    return Command(capsys, monkeypatch)
