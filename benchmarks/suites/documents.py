"""Stemmed text beside tantivy and bm25s, and each search option beside a plain search."""

import re
import tempfile
from functools import partial

import bm25s
import numpy as np
import polars as pl
import Stemmer
import tantivy
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

import nearwise as nw
from benchmarks import corpora
from benchmarks.harness import Bench
from benchmarks.relevance import K, cranfield, generated_topics, ndcg

STEMS = nw.Analyzer(stem="english")
QUERIES, LONE_QUERIES = 2000, 100
OPTIONS = {
    "offset=10": {"offset": 10},
    "boost": {"boost": "lift"},
    "group_by, 1,000 values": {"group_by": "shop"},
    "group_by, 20 values": {"group_by": "aisle"},
    "with_text": {"with_text": True},
    "with_metadata, one field": {"with_metadata": ["shop"]},
}


def tantivy_index(texts: list[str], folder: str, stop_words: list[str]) -> tantivy.Index:
    """Stores what Nearwise stores: ids, texts and counts, but no positions."""
    schema = tantivy.SchemaBuilder()
    schema.add_integer_field("id", stored=True, indexed=True)
    schema.add_text_field("text", stored=True, tokenizer_name="stems", index_option="freq")
    index = tantivy.Index(schema.build(), tempfile.mkdtemp(dir=folder))
    analyzer = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
    analyzer = analyzer.filter(tantivy.Filter.lowercase())
    if stop_words:
        analyzer = analyzer.filter(tantivy.Filter.custom_stopword(stop_words))
    index.register_tokenizer("stems", analyzer.filter(tantivy.Filter.stemmer("english")).build())
    writer = index.writer()
    for number, text in enumerate(texts):
        writer.add_document(tantivy.Document(id=number, text=text))
    writer.commit()
    writer.wait_merging_threads()
    index.reload()
    return index


def tantivy_hits(index: tantivy.Index, query: str, k: int) -> list[int]:
    searcher = index.searcher()
    parsed = index.parse_query(" ".join(re.findall(r"\w+", query.lower())), ["text"])
    return [searcher.doc(address)["id"][0] for _, address in searcher.search(parsed, k).hits]


def bm25s_index(tokens: bm25s.tokenization.Tokenized, **settings: float) -> bm25s.BM25:
    index = bm25s.BM25(**settings)
    index.index(tokens, show_progress=False)
    return index


def bm25s_tokens(
    texts: list[str], stop_words: list[str], **settings: str
) -> bm25s.tokenization.Tokenized:
    settings |= {"stemmer": Stemmer.Stemmer("english"), "show_progress": False}
    return bm25s.tokenize(texts, stopwords=stop_words, **settings)


def check_quality(bench: Bench, folder: str) -> None:
    documents, queries, relevant = cranfield(bench.data) if bench.data else generated_topics()
    data = "Cranfield" if bench.data else "generated topics"
    for label, stop_words in ("", []), (" without stop words", list(ENGLISH_STOP_WORDS)):
        analyzer = nw.Analyzer(stem="english", stop_words=stop_words)
        collection = bench.client.create_collection(
            "abstracts", measure="bm25", analyzer=analyzer, replace=True
        )
        collection.upsert(np.arange(len(documents)), documents)
        index = tantivy_index(documents, folder, stop_words)
        peers = {"tantivy": [tantivy_hits(index, query, K) for query in queries]}
        # Its defaults are k1=1.5, and no words of one character.
        for peer, k1, words in ("bm25s", 1.5, r"\w\w+"), ("bm25s set alike", 1.2, corpora.WORDS):
            tokens = partial(bm25s_tokens, stop_words=stop_words, token_pattern=words)
            theirs = bm25s_index(tokens(documents), k1=k1)
            peers[peer] = theirs.retrieve(tokens(queries), k=K, show_progress=False).documents
        ours = ndcg([hits.ids for hits in collection.search_many(queries, K)], relevant)
        beside = ", ".join(f"{ndcg(rows, relevant):.3g} for {peer}" for peer, rows in peers.items())
        bench.report(f"nDCG@{K}, stemmed BM25{label}", data, ours, unit=f"beside {beside}")


def time_loading(bench: Bench, corpus: corpora.Corpus, folder: str) -> nw.Collection:
    """Each load ends when the texts are on disk and a first search has been answered."""
    texts, ids = corpus.texts, np.arange(len(corpus))
    word = max(re.findall(r"\w+", texts[0]), key=len)

    loaded: list[nw.Collection] = []

    def load() -> list[int]:
        # A new name each time, or the server would be freeing the last load's disk meanwhile.
        collection = bench.client.create_collection(
            f"{corpus.name} {len(loaded)}", measure="bm25", analyzer=STEMS, ids=ids, items=texts
        )
        loaded.append(collection)
        return collection.search(word, k=len(texts)).ids

    def load_tantivy() -> list[int]:
        return tantivy_hits(tantivy_index(texts, folder, []), word, len(texts))

    assert set(load()) == set(load_tantivy())
    peers = {
        "tantivy": bench.seconds(load_tantivy, 3),
        "bm25s, in memory": bench.seconds(lambda: bm25s_index(bm25s_tokens(texts, [])), 1),
    }
    bench.report("Load stemmed text", corpus.name, bench.seconds(load, 3), peers, 1, "s")
    return loaded[-1]


def time_options(bench: Bench, corpus: corpora.Corpus, collection: nw.Collection) -> None:
    random, count = np.random.default_rng(0), len(corpus)
    shops = random.integers(1000, size=count)
    fields = {
        "shop": shops.astype(str),
        "aisle": shops % 20,
        "lift": random.lognormal(0, 0.5, count),
    }
    collection.set_metadata(np.arange(count), pl.DataFrame(fields))
    drawn = (corpus.texts[row].split() or ["none"] for row in random.integers(count, size=QUERIES))
    queries = [" ".join(random.choice(words, 4)) for words in drawn]

    def in_a_batch(**options: object) -> None:
        collection.search_many(queries, **options)

    def alone(**options: object) -> None:
        for query in queries[:LONE_QUERIES]:
            collection.search(query, **options)

    for manner, search, size in ("alone", alone, LONE_QUERIES), ("in a batch", in_a_batch, QUERIES):
        plain = {"a plain search": bench.seconds(search, 4) / size * 1e6}
        for label, options in OPTIONS.items():
            cost = bench.seconds(partial(search, **options), 3) / size * 1e6
            bench.report(f"BM25 with {label}, {manner}", corpus.name, cost, plain, 1 / 2)


def run(bench: Bench) -> None:
    with tempfile.TemporaryDirectory() as folder:
        check_quality(bench, folder)
        time_loading(bench, corpora.long_texts(bench.data), folder)
        corpus = corpora.short_texts(bench.data)
        time_options(bench, corpus, time_loading(bench, corpus, folder))
