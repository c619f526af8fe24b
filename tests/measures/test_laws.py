"""Each law, over every measure, on sparse and dense items of every style."""

import itertools
import math

import numpy as np
import pytest

from tests.measures.cases import CASES, STOCKS, STYLES, as_matrix, random_items, with_zeros
from tests.measures.reference import Corpus, assert_agrees

COUNT = 14
CHECKED_PAIRS = 8


@pytest.fixture(scope="module", params=STOCKS, ids=str)
def stocked(request, client):
    """A collection, and the items in it: as they are sent and as the reference reads them."""
    kind, style = request.param
    items = [*random_items(np.random.default_rng(STYLES.index(style)), style, COUNT - 1), {}]
    sent, read = (as_matrix(items), with_zeros(items)) if kind == "dense" else (items, items)
    name = f"laws-{kind}-{style}"
    collection = client.create_collection(name, kind=kind, ids=range(COUNT), items=sent)
    yield collection, sent, read, [case for case in CASES if case.takes(style, kind == "dense")]
    client.drop_collection(name)


def test_every_measure_has_a_case(client):
    assert {case.name for case in CASES} | {"gower", "haversine", "ks", "wasserstein"} == {
        measure.name for measure in client.measures()
    }


def test_scores_agree_with_the_reference(client, stocked):
    collection, sent, read, cases = stocked
    corpus, random = Corpus(read), np.random.default_rng(1)
    for case in cases:
        stored = collection.matrix(range(COUNT), **case.options)
        inline = None if case.needs_collection else client.matrix(sent, **case.options)
        for i, j in random.integers(COUNT, size=(CHECKED_PAIRS, 2)):
            assert_agrees(stored[i, j], case.name, read[i], read[j], corpus, **case.parameters)
            if inline is not None:
                assert_agrees(inline[i, j], case.name, read[i], read[j], **case.parameters)


def test_range_symmetry_identity_and_triangle(client, stocked):
    collection, _, _, cases = stocked
    for case in cases:
        info = client.measure(case.name, **case.parameters)
        scores = collection.matrix(range(COUNT), **case.options)
        assert not ((scores < info.lowest) | (scores > info.highest)).any(), case
        if info.symmetric:
            np.testing.assert_array_equal(scores, scores.T, err_msg=str(case))
        distances = 1 - scores if info.larger_is_nearer else scores
        if info.identity:
            assert not np.nan_to_num(distances.diagonal()).any(), case
        if info.metric:
            with np.errstate(over="ignore"):
                detours = distances[:, :, None] + distances[None, :, :]
            assert not (distances[:, None, :] > detours * (1 + 1e-12) + 1e-8).any(), case


def test_compare_matrix_and_explain_report_the_same_bits(client, stocked):
    collection, sent, _, cases = stocked
    lefts, rights = np.divmod(np.arange(COUNT * COUNT), COUNT)
    for case, i in zip(cases, itertools.cycle(range(COUNT - 1)), strict=False):
        scores = collection.matrix(range(COUNT), **case.options)
        paired = collection.compare_many(lefts, rights, **case.options)
        np.testing.assert_array_equal(paired, scores.ravel(), err_msg=str(case))
        np.testing.assert_equal(
            collection.explain(i, i + 1, **case.options).score, scores[i, i + 1]
        )
        if not case.needs_collection:
            alone = client.compare(sent[i], sent[i + 1], **case.options)
            np.testing.assert_equal(alone, client.matrix(sent, **case.options)[i, i + 1])


def test_contributions_add_up_to_the_score(stocked):
    collection, _, read, cases = stocked
    for case, i in zip(cases, itertools.cycle(range(COUNT - 2)), strict=False):
        found = collection.explain(i, i + 1, **case.options | {"transform": "none"})
        assert dict(zip(found.features, found.left, strict=True)).items() >= read[i].items()
        if math.isfinite(found.score) and (any(read[i].values()) or any(read[i + 1].values())):
            scale = max(1, np.abs(found.contributions).sum())
            assert abs(found.contributions.sum() + found.rest - found.score) <= 1e-12 * scale, case
