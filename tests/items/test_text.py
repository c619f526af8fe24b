"""The tokeniser against a slow one that is written straight from the rules."""

import json
import unicodedata
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nearwise_server.core.errors import InvalidInput, LimitExceeded
from nearwise_server.core.limits import KEY_CHARACTERS
from nearwise_server.items.text import Analyzer

UNSPACED = "猫犬のカ𠀀กน"
ALPHABET = "abAB1_ \n\0.'éÉßΣİ\ufb01\uff21\u0301कािं😀한𐐀" + UNSPACED + "\u0e49"


def tokens(analyzer, *texts):
    batch = analyzer.tokenize(list(texts))
    assert len(set(batch.features)) == len(batch.features)
    flat = batch.features[batch.codes].tolist()
    return [flat[start:stop] for start, stop in pairwise(batch.offsets)]


def reference_words(text, split_unspaced):
    """Returns the words, and the pairs of adjacent characters in scripts without spaces."""
    text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).lower())
    clusters = []
    for character in text:
        if clusters and unicodedata.category(character).startswith("M"):
            clusters[-1] += character
        else:
            clusters.append(character)
    spaced = "".join(
        f" {c} "
        if split_unspaced and c[0] in UNSPACED
        else c
        if c[0].isalnum() or c[0] == "_"
        else " "
        for c in clusters
    )
    pairs = [a + b for a, b in pairwise(clusters) if a[0] in UNSPACED and b[0] in UNSPACED]
    return spaced.split(), pairs


def reference(analyzer, text):
    words, pairs = reference_words(text, analyzer.unit == "word")
    words = [word for word in words if word not in analyzer.stop_words]
    if not words:
        return pairs if analyzer.unit == "word" and analyzer.max_n == 1 else []
    if analyzer.unit == "word" and analyzer.max_n == 1:
        return words + pairs
    units, glue = (words, " ") if analyzer.unit == "word" else (f" {' '.join(words)} ", "")
    sizes = range(analyzer.min_n, analyzer.max_n + 1)
    grams = [glue.join(units[i : i + n]) for n in sizes for i in range(len(units) - n + 1)]
    return grams or [glue.join(units)]


@settings(max_examples=400, derandomize=True, deadline=None)
@given(
    st.lists(st.text(ALPHABET, max_size=25), max_size=4),
    st.sampled_from(["word", "character"]),
    st.sampled_from([(1, 1), (1, 2), (2, 2), (3, 5), (9, 9)]),
    st.sampled_from([(), ("a", "猫")]),
)
def test_tokens_follow_the_rules(texts, unit, sizes, stop_words):
    analyzer = Analyzer(unit, *sizes, stop_words)
    found = [sorted(item) for item in tokens(analyzer, *texts)]
    assert found == [sorted(reference(analyzer, text)) for text in texts]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Vitamin C, don't!", ["vitamin", "c", "don", "t"]),
        ("काली किताब", ["काली", "किताब"]),
        ("Cafe\u0301 CAFÉ \ufb01ve \uff21\uff11", ["café", "café", "five", "a1"]),
        ("co\u00adoperate a\u200bb ❤\ufe0f", ["cooperate", "a", "b"]),
        ("北京2008", ["北", "北京", "京", "2008"]),
        ("서울 시", ["서울", "시"]),
    ],
)
def test_default_tokens_never_change(text, expected):
    assert tokens(Analyzer(), text) == [expected]


def test_many_distinct_tokens_outgrow_the_first_table():
    words = [f"a_long_shared_prefix_{n}" for n in range(70_000)]
    assert tokens(Analyzer(), " ".join(words), " ".join(words[::7])) == [words, words[::7]]


def test_no_token_is_too_long_to_be_a_feature():
    [grams] = tokens(Analyzer("word", 16, 16), "x" * 10_000)
    assert max(map(len, grams)) <= KEY_CHARACTERS
    assert "".join(tokens(Analyzer(), "xy" * 500)[0]) == "xy" * 500


def test_stop_words_are_read_as_text_is():
    assert tokens(Analyzer(stop_words=("THE", "Don't")), "The cat don't") == [["cat"]]


def test_settings_survive_json():
    analyzer = Analyzer("character", 2, 4, ("b", "a", "b"))
    assert Analyzer.from_settings(json.loads(json.dumps(analyzer.to_settings()))) == analyzer
    assert analyzer == Analyzer("character", 2, 4, ("a", "b"))


@pytest.mark.parametrize("settings", [{"unit": "line"}, {"min_n": 0}, {"min_n": 3, "max_n": 2}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(InvalidInput, match="analyzer"):
        Analyzer(**settings)


def test_limits():
    with pytest.raises(LimitExceeded, match="max_n"):
        Analyzer(max_n=17)
    with pytest.raises(LimitExceeded, match="item 8 has 256 or more combining marks"):
        Analyzer().tokenize(["", "a" + "\u0301\u0316" * 100_000], first_position=7)
