"""The tokeniser: its first rules against a slow one, and what the current rules add to them."""

# ruff: noqa: RUF001 - look-alike characters are the subject.

import hashlib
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
    analyzer = Analyzer(unit, *sizes, stop_words, rules=1)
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
def test_the_tokens_of_older_collections_never_change(text, expected):
    stored = Analyzer.from_settings({"unit": "word", "min_n": 1, "max_n": 1, "stop_words": []})
    assert tokens(stored, text) == [expected]


@pytest.mark.parametrize(
    "spellings",
    [
        "İzmir|IZMIR|izmir|ızmır",
        "crème|CREME|cre\u0300me|crème™|cr\u00ademe®",
        "Straße|STRASSE|STRAẞE",
        "ΟΔΌΣ|οδος|οδόσ",
        "Łódź Søren Đà œuvre Æsir Þór|lodz soren da oeuvre aesir thor",
        "ёлка|елка|е\u0301лка",
        "مُحَمَّد أحمد|محـــمد احمد",
        "کتابی ۱۲|كتابي ١٢|كتابي 12",
        "שָׁלוֹם|שלום",
        "ज़रूर|जरूर",
        "don't Hawai'i|don’t Hawaiʻi|donʼt hawai`i",
        "ｶﾞｲﾄﾞ ＡＢ ㎏|ガイド ab kg|がいど 𝐀𝐁 KG",
        "1½|1 1/2",
        "👍🏽 ❤\ufe0f C♯|👍❤c#",
    ],
)
@pytest.mark.parametrize(
    "settings", [{}, {"max_n": 2}, {"unit": "character", "min_n": 3, "max_n": 3}]
)
def test_spellings_that_match(spellings, settings):
    first, *others = tokens(Analyzer(**settings), *spellings.split("|"))
    assert first
    assert others == [first] * len(others)


@pytest.mark.parametrize(
    "words", ["काल कल कुल कंल", "ป่า ป้า ปา", "か が", "мой мои", "🎉 😢 🇮🇸 🇸🇮", "C++ C# C", "한 하"]
)
def test_words_that_differ(words):
    found = tokens(Analyzer(), *words.split())
    assert all(found)
    assert len(set(map(tuple, found))) == len(found)


def test_signs_accents_and_unspaced_stop_words():
    assert tokens(Analyzer(), "C++17, item#5 a+b") == [["c++", "17", "item", "5", "a", "b"]]
    assert tokens(Analyzer(fold_accents=False), "CRÈME İz Maß") == [["crème", "iz", "mass"]]
    stopping = Analyzer(stop_words=("我们", "für"))
    assert tokens(stopping, "我们爱猫 FUR", "我们") == [["爱", "爱猫", "猫"], []]


@pytest.mark.parametrize(
    ("language", "words"),
    [
        ("english", "tanker Tankers"),
        ("german", "Häuser haus HAUSER"),
        ("portuguese", "informação informações"),
        ("portuguese", "informação informacao"),
        ("russian", "красный красная"),
        ("turkish", "kitap kitapları"),
    ],
)
def test_forms_of_a_word_share_a_stem(language, words):
    assert set.intersection(*map(set, tokens(Analyzer(stem=language), *words.split())))


def test_stop_words_go_before_stems_and_stems_before_ngrams():
    analyzer = Analyzer("word", 2, 2, ("being",), "english")
    assert tokens(analyzer, "cafés being running be") == [["cafe run", "run be"]]


def test_another_stemmer_is_never_used_in_silence():
    stored = Analyzer(stem="english").to_settings() | {"stemmer_version": "2.2.0"}
    with pytest.raises(InvalidInput, match=r"PyStemmer 2\.2\.0.*reindex"):
        Analyzer.from_settings(stored).tokenize(["a"])


def test_no_upgrade_changes_the_tokens_of_a_known_character():
    """If a library's new tables fail this, hold it back, or add a value of `Analyzer.rules`."""
    known = [chr(point) for point in range(0x20000)]
    known = [c for c in known if unicodedata.ucd_3_2_0.category(c) not in ("Cn", "Cs", "Co")]
    found = tokens(Analyzer(), *(f"a{c}b" for c in [*known, *map(chr, range(0x1F300, 0x1F700))]))
    assert hashlib.sha256(json.dumps(found).encode()).hexdigest()[:16] == "9e11d34eabafbb3c"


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


@pytest.mark.parametrize(
    "settings", [{"unit": "line"}, {"min_n": 0}, {"min_n": 3, "max_n": 2}, {"stem": "elvish"}]
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(InvalidInput, match="analyzer"):
        Analyzer(**settings)


def test_limits():
    with pytest.raises(LimitExceeded, match="max_n"):
        Analyzer(max_n=17)
    with pytest.raises(LimitExceeded, match="item 8 has 256 or more combining marks"):
        Analyzer().tokenize(["", "a" + "\u0301\u0316" * 100_000], first_position=7)
