"""What a search must return, worked out from the score of every item."""

import copy
import math

import numpy as np

from nearwise._inputs.items import as_rows
from nearwise._inputs.keys import as_keys
from nearwise._services.compare import _matrix, _request
from nearwise.v1.compare_service_pb2 import MatrixRequest

SIGNED_MEASURES = {"cosine", "dot", "tanimoto"}


class FullScan:
    """Ranks stored items by the scores that Matrix gives, which involves no index or bound."""

    def __init__(self, client, collection, items, case, dense=False):
        self.collection, self.items, self.case, self.dense = collection, items, case, dense
        self.ids = sorted(items)
        self.raw = case.parameters | {"transform": "none"}
        self.before = client.measure(case.name, **self.raw)
        self.after = client.measure(case.name, **case.parameters)
        self.signed = any(map(self._is_signed, items.values()))

    def among(self, ids):
        """Returns a scan of only these items, which must be in order."""
        narrowed = copy.copy(self)
        narrowed.ids = ids
        return narrowed

    def scores(self, queries=None, ids=None):
        """Returns the scores before and after the transform, a row a query."""
        left = as_rows(queries, "queries") if ids is None else as_keys(ids, "ids")
        matrices = []
        for parameters in (self.raw, self.case.parameters):
            base = _request(
                MatrixRequest, self.case.name, parameters, collection=self.collection.name
            )
            steps = _matrix(base, left, as_keys(self.ids, "ids"))
            matrices.append(self.collection._driver.run(steps, None).value)
        return matrices

    def ranking(self, query, raw, reported):
        """Returns every hit of one query as (id, score), best first."""
        sign = -1 if self.before.larger_is_nearer else 1
        order = np.argsort(sign * raw, kind="stable").tolist()
        worst, raw, reported = self._worst(query), raw.tolist(), reported.tolist()
        return [
            (self.ids[i], reported[i])
            for i in order
            if math.isfinite(raw[i])
            and self._can_hit(query, self.items[self.ids[i]], raw[i] == worst)
        ]

    def reaching(self, hits, threshold):
        sign = 1 if self.after.larger_is_nearer else -1
        return [hit for hit in hits if sign * hit[1] >= sign * threshold]

    def _can_hit(self, query, item, is_worst):
        return self.dense or (item and not (is_worst and query.keys().isdisjoint(item)))

    def _worst(self, query):
        if self.case.name in SIGNED_MEASURES:
            return None if self.signed or self._is_signed(query) else 0
        return self.before.lowest if self.before.larger_is_nearer else self.before.highest

    def _is_signed(self, item):
        if self.case.parameters.get("weighting") == "binary":
            return False
        least = 1 / math.e if self.case.parameters.get("sublinear_tf") else 0
        return any(weight < least for weight in item.values())
