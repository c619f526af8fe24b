"""Other engines in their fastest batch forms, on all cores.

Each function prepares an engine and returns a search that gives a row of top scores a query.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from nearwise_server.core.parallel import CORES

K = 10


class Search:
    """`run` is what is timed; `read` turns its result into scores, best first, padded with 0."""

    def __init__(self, run: Callable[[], Any], read: Callable[[Any], np.ndarray]) -> None:
        self.run, self.read = run, read


def padded(rows: Any) -> np.ndarray:
    rows = [sorted(row, reverse=True)[:K] for row in rows]
    return np.array([[*row, *[0.0] * (K - len(row))] for row in rows])


def _rows_of(matrix: Any) -> np.ndarray:
    matrix = sp.csr_array(matrix)
    return padded(np.split(matrix.data, matrix.indptr[1:-1]))


def threaded(task: Callable[[Any], list[Any]], queries: Any) -> list[Any]:
    """Gives each core a share of the queries, for engines that use one thread a call."""
    size = -(-len(queries) // CORES)
    shares = [queries[start : start + size] for start in range(0, len(queries), size)]
    with ThreadPoolExecutor(CORES) as pool:
        return [result for results in pool.map(task, shares) for result in results]


def similaripy(measure: str, stored: sp.csr_array, queries: sp.csr_array, k: int = K) -> Search:
    import similaripy

    left, right = queries.astype(np.float32), sp.csr_array(stored.T.astype(np.float32))
    similarity = getattr(similaripy, measure)
    return Search(lambda: similarity(left, right, k=k, verbose=False, num_threads=CORES), _rows_of)


def sparse_dot_topn(stored: sp.csr_array, queries: sp.csr_array, k: int = K) -> Search:
    from sparse_dot_topn import sp_matmul_topn

    left, right = (sp.csr_matrix(each, dtype=np.float32) for each in (queries, stored.T))
    return Search(lambda: sp_matmul_topn(left, right, top_n=k, n_threads=CORES), _rows_of)


def _qdrant_vectors(rows: sp.csr_array) -> list[Any]:
    import qdrant_edge as qdrant

    cuts = rows.indptr[1:-1]
    pairs = zip(np.split(rows.indices, cuts), np.split(rows.data, cuts), strict=True)
    return [qdrant.SparseVector(indices.tolist(), values.tolist()) for indices, values in pairs]


def qdrant_points(stored: sp.csr_array) -> list[Any]:
    import qdrant_edge as qdrant

    return [qdrant.Point(i, {"v": vector}) for i, vector in enumerate(_qdrant_vectors(stored))]


def qdrant_load(points: list[Any], folder: Path) -> Any:
    import qdrant_edge as qdrant

    config = qdrant.EdgeConfig(sparse_vectors={"v": qdrant.EdgeSparseVectorParams()})
    shard = qdrant.EdgeShard.create(str(folder), config)
    shard.update(qdrant.UpdateOperation.upsert_points(points))
    shard.flush()
    return shard


def qdrant(shard: Any, queries: sp.csr_array) -> Search:
    import qdrant_edge as qdrant

    requests = [
        qdrant.QueryRequest(K, query=qdrant.Query.Nearest(vector, using="v"))
        for vector in _qdrant_vectors(queries)
    ]
    return Search(
        lambda: threaded(
            lambda share: shard.query_batch(qdrant.QueryBatchRequest(share)), requests
        ),
        lambda found: padded([point.score for point in points] for points in found),
    )


def bm25s(texts: list[list[str]], queries: list[list[str]]) -> Search:
    import bm25s

    engine = bm25s.BM25(k1=1.2, b=0.75, method="lucene", backend="numba")
    engine.index(texts, show_progress=False)
    return Search(
        lambda: engine.retrieve(queries, k=K, n_threads=CORES, show_progress=False),
        lambda found: padded(found.scores),
    )


def nmslib(space: str, stored: np.ndarray, queries: np.ndarray, unit: float) -> Search:
    import nmslib

    index = nmslib.init(method="seq_search", space=space)
    index.addDataPointBatch(stored.astype(np.float32))
    index.createIndex()
    narrow = queries.astype(np.float32)
    return Search(
        lambda: index.knnQueryBatch(narrow, k=K, num_threads=CORES),
        lambda found: np.array([distances for _, distances in found]) / unit,
    )
