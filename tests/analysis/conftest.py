import numpy as np
import pytest


@pytest.fixture
def store(client, name):
    """Makes a collection of items whose ids are their positions. An array makes it dense."""

    def make(items, **options):
        kind = "dense" if isinstance(items, np.ndarray) else "sparse"
        count = items.shape[0] if hasattr(items, "shape") else len(items)
        options = {"kind": kind, "ids": range(count), **options}
        return client.create_collection(name, replace=True, items=items, **options)

    return make


@pytest.fixture
def random():
    return np.random.default_rng(5)
