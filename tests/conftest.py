"""Fixtures that every area of the tests shares."""

import itertools
import os
from pathlib import Path

import pytest

import nearwise as nw

_NUMBERS = itertools.count()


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
