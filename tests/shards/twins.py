"""One collection twice: in one process, which is the reference, and on shards."""

import numpy as np
import pytest

import nearwise as nw

FITTED = [
    {"measure": "cosine", "weighting": "tfidf"},
    {"measure": "bm25"},
    {"measure": "kl", "smoothing": nw.Dirichlet(4)},
    {"measure": "jaccard", "transform": "one_minus"},
]


class Twins:
    def __init__(self, client, sharded, name, **settings):
        self.both = [each.create_collection(name, **settings) for each in (client, sharded)]

    def agree(self, call, exactly=True):
        """Makes a call on both, and returns the result that they share."""
        expected, found = (_plain(call(collection)) for collection in self.both)
        assert found == (expected if exactly else _roughly(expected))
        return found

    def refuse(self, call, error=nw.InvalidInput):
        messages = set()
        for collection in self.both:
            with pytest.raises(error) as caught:
                call(collection)
            messages.add(str(caught.value))
        assert len(messages) == 1

    def agree_on_contents(self):
        self.agree(lambda c: {stored.id: (stored.item, stored.metadata) for stored in c.scan()})
        self.agree(lambda c: [(i := c.info()).item_count, i.feature_count, i.metadata_fields])


def _plain(result):
    return result.to_polars().rows() if hasattr(result, "to_polars") else result


def _roughly(rows):
    def cell(value):
        return pytest.approx(value, rel=1e-11, abs=1e-12) if isinstance(value, float) else value

    return [tuple(map(cell, row)) for row in rows]


def documents(random, count, features=3000):
    """Weights are fractions, so that no ties depend on the order of a sum."""
    draws = [np.unique(random.zipf(1.3, 12) % features) for _ in range(count)]
    return [{f"w{n}": 1 + random.random() for n in draw} for draw in draws]
