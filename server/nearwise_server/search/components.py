"""Connected components of a graph whose edges are seen once and not kept."""

import numpy as np

from nearwise_server.core.arrays import Array, Codes

_LEAST_BATCH = 1 << 14


class Components:
    """Edges wait until they are as many as the nodes, which keeps time and memory linear."""

    def __init__(self, count: int) -> None:
        # Nodes with equal labels are connected. Each merge makes a new array, so threads may read.
        self.labels: Codes = np.arange(count, dtype=np.int32)
        self._waiting: list[Array] = []
        self._room = self._batch = max(count, _LEAST_BATCH)

    def link(self, left: Array, right: Array) -> None:
        ends = np.stack([self.labels[left], self.labels[right]])
        self._waiting.append(ends[:, ends[0] != ends[1]])
        self._room -= self._waiting[-1].shape[1] + 1
        if self._room <= 0:
            self.settled()

    def settled(self) -> Codes:
        """Returns the labels under all the edges so far."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        if self._waiting and len(self.labels):
            left, right = np.concatenate(self._waiting, axis=1)
            graph = coo_array((np.ones(len(left)), (left, right)), (len(self.labels),) * 2)
            self.labels = connected_components(graph, directed=False)[1][self.labels]
        self._waiting, self._room = [], self._batch
        return self.labels
