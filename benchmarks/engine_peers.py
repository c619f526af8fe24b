"""Search engines, each in its fastest batch form on all cores. Their indexes are kept on disk."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.peers import K, Search, padded, threaded
from benchmarks.topical_texts import TopicalTexts
from nearwise_server.core.parallel import CORES

K1, B = 1.2, 0.75
PISA_ALGORITHMS = ("maxscore", "block_max_maxscore", "block_max_wand")


def _built(folder: Path, build: Callable[[Path], None]) -> Path:
    if not folder.exists():
        draft = folder.with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        build(draft)
        draft.rename(folder)
    return folder


class Pisa:
    """Scores leave out the factor k1 + 1, as ours do. Its IDF is its own: see `idf`."""

    def __init__(self, corpus: TopicalTexts) -> None:
        import pyterrier_pisa

        def opened(folder: Path) -> Any:
            return pyterrier_pisa.PisaIndex(
                str(folder), "text", stemmer="none", stops="none", threads=CORES
            )

        def build(folder: Path) -> None:
            opened(folder).index({"docno": str(i), "text": t} for i, t in enumerate(corpus.texts))

        self._retriever = opened(_built(corpus.folder / "pisa", build)).bm25(K1, B, K)

    @staticmethod
    def idf(frequencies: np.ndarray, count: int) -> np.ndarray:
        return np.log((count - frequencies + 0.5) / (frequencies + 0.5)).clip(1e-6)

    def search(self, queries: list[str], algorithm: str) -> Search:
        """Calls the extension itself, which spares it the frames of its Python wrapper."""
        from pyterrier_pisa import _pisathon

        numbered = list(enumerate(queries))
        kinds = {"qidxs": np.int32, "docnos": object, "ranks": np.int32, "scores": np.float32}

        def run() -> list[np.ndarray]:
            out = {f"result_{name}": np.empty(len(queries) * K, of) for name, of in kinds.items()}
            options = {"k": K, "threads": CORES, "query_weighted": 0, "pretokenised": False}
            size = _pisathon.retrieve(self._retriever._ctxt, algorithm, numbered, **options, **out)
            return [column[:size] for column in out.values()]

        def read(found: list[np.ndarray]) -> np.ndarray:
            scores = np.zeros((len(queries), K))
            scores[found[0], found[2]] = found[3] / (K1 + 1)
            return scores

        return Search(run, read)


class Tantivy:
    """It stores a text's length in one byte, so its scores are near ours and not equal."""

    def __init__(self, corpus: TopicalTexts) -> None:
        import tantivy

        def build(folder: Path) -> None:
            fields = tantivy.SchemaBuilder().add_text_field("text", index_option="freq")
            # One thread with room for every text leaves one segment, which is searched fastest.
            writer = tantivy.Index(fields.build(), str(folder)).writer(3_000_000_000, 1)
            for text in corpus.texts:
                writer.add_document(tantivy.Document(text=text))
            writer.commit()
            writer.wait_merging_threads()

        self._index = tantivy.Index.open(str(_built(corpus.folder / "tantivy", build)))

    def search(self, queries: list[str]) -> Search:
        """The queries are parsed beforehand, and matches are not counted."""
        searcher = self._index.searcher()
        parsed = [self._index.parse_query(query, ["text"]) for query in queries]
        return Search(
            lambda: threaded(
                lambda share: [searcher.search(query, K, count=False) for query in share], parsed
            ),
            lambda found: padded([score / (K1 + 1) for score, _ in each.hits] for each in found),
        )


class Faiss:
    """Exact cosine search: a flat index of unit vectors in float32."""

    def __init__(self, vectors: np.ndarray) -> None:
        import faiss

        faiss.omp_set_num_threads(CORES)
        self._index, self.nbytes = faiss.IndexFlatIP(vectors.shape[1]), vectors.size * 4
        self._index.add(_unit(vectors))

    def search(self, queries: np.ndarray, size: int) -> Search:
        """Sends `size` queries a call."""
        calls = np.split(_unit(queries), len(queries) // size)
        return Search(lambda: [self._index.search(call, K)[0] for call in calls], np.vstack)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
