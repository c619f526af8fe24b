"""Fixtures that every area of the tests shares."""

import itertools
import os
from pathlib import Path

import pytest

import nearwise as nw
from nearwise import _private_server
from tests.support.postgres import ON_POSTGRES, store_for

_NUMBERS = itertools.count()


def pytest_runtest_setup(item):
    if ON_POSTGRES and item.get_closest_marker("embedded"):
        pytest.skip("it is about the data folder")


@pytest.fixture(scope="session", autouse=True)
def _private_servers_use_the_chosen_store():
    command = _private_server._command
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_private_server, "_command", lambda folder: command(store_for(folder)))
        yield


@pytest.fixture(scope="session")
def client():
    """A client of one private server, shared by the whole run."""
    with nw.local(timeout=120) as connected:
        yield connected


@pytest.fixture
def name():
    """A collection or graph name that no other test uses."""
    return f"test-{next(_NUMBERS)}"


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real data that NEARWISE_DATA names."""
    if not os.environ.get("NEARWISE_DATA"):
        pytest.skip("NEARWISE_DATA is not set")
    return Path(os.environ["NEARWISE_DATA"])
