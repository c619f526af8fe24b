"""What people try first: files with no options, and lists and arrays as pandas saves them."""

import pytest

from nearwise_cli.readers import FileError

PRODUCTS = (
    "name,About,Price\nmug,a large red coffee mug,4.5\nspade,steel spade with ash handle,24\n"
)


def test_free_text_is_not_taken_for_a_category(read, plain):
    with pytest.raises(FileError, match=r"free text in: About; pass --text 'About' .* records"):
        read(PRODUCTS)
    assert plain(read(PRODUCTS, kind="records"))["mug"]["Price"] == 4.5
    assert plain(read(PRODUCTS, label=["about"])) == {"mug": [4.5], "spade": [24]}
    assert plain(read("id,about\n7,a large red mug\n")) == {7: "a large red mug"}


def test_lines_of_text_can_be_shown_with_their_hits(read, plain):
    content = 'Acme, Ltd\n\n"Bolt" & Sons\n'
    data = read(content, "names.txt", file_type="lines")
    assert plain(data) == {1: "Acme, Ltd", 2: '"Bolt" & Sons'}
    assert "--with-text" in data.notes[0]
    shown = read(content, "names.txt", file_type="lines", label=["text"])
    assert shown.metadata["text"].to_list() == ["Acme, Ltd", '"Bolt" & Sons']
    assert read(content, file_type="lines", id="text").ids[0] == "Acme, Ltd"


@pytest.mark.parametrize(
    ("first", "second", "options", "items"),
    [
        ("[0.5, 1e-3]", "[2,3]", {}, [[0.5, 0.001], [2, 3]]),
        ("[ 0.5 -1. ]", "[2.\n 3.]", {"vector": "x"}, [[0.5, -1], [2, 3]]),
        ("[1, 2]", "[]", {}, [{1, 2}, set()]),
        ("[007, 2]", "[7]", {}, [["007", "2"], ["7"]]),
        ('[\'a, b\', ""it\'s""]', "[]", {}, [["a, b", "it's"], []]),
        ("['a' 'b']", "['c']", {"split": {"x": ","}}, [["a", "b"], ["c"]]),
        ('[""\\ud83d\\ude00""]', "", {"feature": "x"}, [["😀"], []]),
        ("[1, 2]", "[3]", {"text": "x"}, ["[1, 2]", "[3]"]),
        ("[1]", "[deleted]", {}, [{"x": "[1]"}, {"x": "[deleted]"}]),
        ("['a', 1]", "['b']", {}, [{"x": "['a', 1]"}, {"x": "['b']"}]),
    ],
)
def test_cells_in_brackets_are_lists(read, plain, first, second, options, items):
    data = read(f'id,x\n1,"{first}"\n2,"{second}"\n', **options)
    assert list(plain(data).values()) == items


def test_a_json_array_reads_as_its_lines_would(read, plain):
    content = '[{"id": 1, "text": "a"}, {"id": 2, "text": "],["},\n {\n"id": 3, "text": "c"}\n]'
    assert plain(read(content, "a.json")) == {1: "a", 2: "],[", 3: "c"}
    with pytest.raises(FileError, match="element 3: 'id' has a list, but a single value on elem"):
        read(content.replace("3", "[3]"), "a.json")
    with pytest.raises(FileError, match="line 4: not valid JSON"):
        read(content[:-1], "a.json")


def test_a_typeset_minus_is_a_minus(read, plain):
    content = "id;x;y\na;\N{MINUS SIGN}1,5;2\nb;\N{MINUS SIGN}3;4\n"
    assert plain(read(content)) == {"a": [-1.5, 2], "b": [-3, 4]}


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("id,feature,weight\na,1,2\nTotal,1,2\n", "line 3 looks like a total"),
        ("id,feature\nann,1\nANN,2\n", "'ANN' and 'ann' differ only in letter case"),
        ("id,feature\n1,\u00e9\n2,e\u0301\n", "or Unicode form, and stay apart"),
        ("id,city,n\n1,Oslo,2\n2,oslo,3\n", "'Oslo' and 'oslo' differ only"),
        ("from,to,km\nA,B,3\nB,C,4\n", "pass --graph"),
        ("order,product\n1,tea\n1,jam\n", "pass --id and --feature"),
    ],
)
def test_a_likely_mistake_is_noted(read, content, note):
    assert note in "\n".join(read(content).notes)


def test_queries_say_what_the_collection_takes(nearwise, save, name):
    nearwise("load", name, save(PRODUCTS), "--kind", "records")
    assert "load it with --text" in nearwise.error("search", name, "--text", "mug")
    nearwise("load", name, save(PRODUCTS), "--text", "about", "--replace")
    hits = nearwise.json("search", name, "--text", "mug spade", "--where", "price<5")
    assert [hit["id"] for hit in hits] == ["mug"]


def test_added_rows_are_matched_by_column_name(nearwise, client, name, tmp_path):
    (tmp_path / "first.csv").write_text("id,height,weight\n1,170,60\n2,180,90\n")
    (tmp_path / "later.csv").write_text("id,Weight,Height\n3,70,160\n")
    nearwise("load", name, tmp_path / "first.csv")
    nearwise("load", name, tmp_path / "later.csv", "--add")
    assert client.collection(name).get([3])[0].item.tolist() == [160, 70]
