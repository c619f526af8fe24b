"""Delimited text as people save it reads as the clean file does, or is refused at its line."""

import csv
import gzip
import io

import pytest

from nearwise_cli.readers import FileError

ROWS = [
    ["user", "film", "rating"],
    ["007", "10", "4.5"],
    ["007", "11", "3"],
    ["NA", "10", "1250.25"],
]
RATINGS = {"007": {10: 4.5, 11: 3}, "NA": {10: 1250.25}}
PARTS = {"id": "user", "feature": "film", "weight": "rating"}


def written(rows=ROWS, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


CLEAN = written()
SAVED_AS = {
    "clean": CLEAN,
    "semicolons": written(separator=";"),
    "tabs": written(separator="\t"),
    "bars": written(separator="|"),
    "aligned by spaces": written(separator="   ", end=" \n"),
    "spaces after commas": written(separator=", "),
    "decimal commas": written(separator=";").replace(".", ","),
    "decimal commas and tabs": written(separator="\t").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("4.5", '"4,5"').replace("1250.25", '"1250,25"'),
    "grouped thousands": CLEAN.replace("1250", '"1,250').replace(".25", '.25"'),
    "grouped by points": written(separator=";").replace(".", ",").replace("1250", "1.250"),
    "grouped by spaces": written(separator=";").replace(".", ",").replace("1250", "1\u00a0250"),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": written(end="\r\n"),
    "CR": written(end="\r"),
    "no last line end": CLEAN.rstrip(),
    "empty rows": "\n" + written(end="\n\n  \n,,\n"),
    "title": "Ratings, 2026\n\n" + CLEAN,
    "padded title": "Ratings,,\n,,\n" + CLEAN,
    "comments": "# exported\n# by hand\n" + CLEAN,
    "separator hint": "sep=;\n" + written(separator=";"),
    "names in capitals and spaces": written([[" USER", "Film ", " Rating "], *ROWS[1:]]),
    "reversed columns": written([row[::-1] for row in ROWS]),
    "all quoted": written([[f'"{cell}"' for cell in row] for row in ROWS]),
    "quoted after spaces": written([[f'"{cell}"' for cell in row] for row in ROWS], ", "),
    "empty last column": written(end=",\n"),
    "separators after data only": written(ROWS[:1]) + written(ROWS[1:], end=",\n"),
    "gzipped": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, plain, form):
    assert plain(read(SAVED_AS[form], "ratings.txt", **PARTS)) == RATINGS


@pytest.mark.parametrize("title", ["Sizes\n", "Sizes,,\n,,\n", "Sizes, 2026\n\n", "# Sizes\n"])
def test_a_title_is_skipped_and_reported_when_no_column_is_named(read, plain, title):
    data = read(title + "city,x,y\nLeeds,1,2\nYork,3,4\n")
    assert plain(data) == {"Leeds": [1, 2], "York": [3, 4]}
    assert data.notes[0].startswith("skipped line")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "\nx,1\n", "line 6: this row has 2 cells where the table has 3"),
        (CLEAN + "x,1\n,\n", "line 5: this row has 2 cells"),
        (CLEAN + "x,1,2,3\n", "line 5: this row has 4 cells"),
        (CLEAN + '"x\ny",1,2\nz,1,high\n', "line 7: column 'rating' has 'high'"),
        (CLEAN + "x,1,\n", "line 5: column 'rating' has no value"),
        (CLEAN + "x,1,inf\n", "line 5: column 'rating' has 'inf'"),
        (CLEAN + "x,1,NaN\n", "line 5: column 'rating' has 'NaN'"),
        (CLEAN + ",1,2\n", "line 5: column 'user' has no value"),
        (CLEAN + '"x,1,2\ny,1,2\n', "line 5: a quote is not closed"),
        (CLEAN + '"a"b"c",1,2\n', "line 5: a quote"),
        (CLEAN + "007,11,5\n", "line 5: id '007' has feature 11 on line 3 too; pass --repeats"),
        ("user;film;rating\na;1;1.234\n", "line 2: .* could be a decimal or thousands"),
        ("user;film;rating\na;1;1,234\n", "line 2: .* could be a decimal or thousands"),
        ("user\tfilm\trating\tx\na\t1\t1.000\t0,5\n", "line 2: .* decimal or thousands"),
        ("user;film;rating\na;1;1,5\nb;1;2.5\n", "line 2: column 'rating' has '1,5'"),
        ('user\tfilm\trating\n"a\t1\t2\nb"\t1\t2\n', "line 2: a quote joins several rows"),
        ("user,film,rating,film\na,1,2,3\n", "two columns are named 'film'"),
        ("user,movie,rating\na,1,2\n", "no column is named 'film'; the columns are user, movie"),
        ("user,film,rating\n", "no data rows"),
        ("", "is empty"),
        ((CLEAN + "é,1,2\n").encode("cp1252"), "line 5: this is not UTF-8 .*--encoding"),
        (CLEAN.encode("utf-16"), "line 1: this is not UTF-8"),
        (gzip.compress(CLEAN.encode())[:-9], "not valid gzip"),
    ],
)
def test_a_fault_is_named_with_its_file_and_line(read, content, message):
    with pytest.raises(FileError, match=r"data\.csv.*" + message):
        read(content, **PARTS)


@pytest.mark.parametrize(("mark", "value"), [(".", 1.234), (",", 1234)])
def test_the_decimal_option_settles_a_number_with_two_readings(read, plain, mark, value):
    assert plain(read("user;film;rating\na;1;1.234\n", decimal=mark, **PARTS)) == {"a": {1: value}}


def test_another_column_confirms_a_decimal_comma(read, plain):
    assert plain(read("id;x;y\na;1,234;0,5\n")) == {"a": [1.234, 0.5]}


@pytest.mark.parametrize(
    "ids", [["007", "7"], ["NA", "null"], ["+1", "2"], ["-0", "1"], ["1.0", "1"], ["1", "9" * 19]]
)
def test_ids_stay_as_written(read, ids):
    assert read("id,text\n" + "".join(f"{each},x\n" for each in ids)).ids.to_list() == ids


@pytest.mark.parametrize("odd", ["007", "+7", "-0", "00", "7.0", "1e3", "9" * 19])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_one_odd_id_among_integers_keeps_a_long_table_as_written(read, plain, odd, end):
    content = written([ROWS[0], ["1", "10", "2"], [odd, "11", "3"]], end=end)
    for saved in content, content.rstrip():
        assert plain(read(saved, **PARTS)) == {"1": {10: 2}, odd: {11: 3}}


def test_plain_integers_become_integer_ids_unless_declared_text(read):
    content = "id,text\n0,a\n-5,b\n9223372036854775807,c\n"
    assert read(content).ids.to_list() == [0, -5, 2**63 - 1]
    assert read(content, type={"ID": "text"}).ids.to_list() == ["0", "-5", str(2**63 - 1)]


def test_quotes_that_do_not_pair_up_in_tab_separated_text_are_plain_text(read, plain):
    names = {1: '"Big" Joe', 2: "5'9\"", 3: '"Whole"'}
    content = "id\ttext\n" + "".join(f"{key}\t{name}\n" for key, name in names.items())
    assert plain(read(content, "names.dat")) == names


def test_long_and_many_lined_texts_survive(read, plain):
    texts = {1: 'one, "two"\r\nthree\n\nfour', 2: "word " * 50_000 + "end"}
    for separator in ",\t":
        file = io.StringIO()
        csv.writer(file, delimiter=separator).writerows([("id", "text"), *texts.items()])
        assert plain(read(file.getvalue())) == texts


def test_a_title_may_be_the_name_of_a_column(read, plain):
    assert plain(read("Review\nid,review\n1,good\n", text="review")) == {1: "good"}


def test_a_first_line_that_could_be_names_or_data_needs_an_option(read, plain):
    content = "2019,2020\n5,3\n"
    with pytest.raises(FileError, match=r"line 1: .*--header or --no-header"):
        read(content)
    assert plain(read(content, header=True)) == {1: [5, 3]}
    assert plain(read(content, header=False)) == {1: [2019, 2020], 2: [5, 3]}
    assert plain(read(content, columns=["id", "x"])) == {2019: [2020], 5: [3]}


def test_skip_and_separator_override_what_is_worked_out(read, plain):
    content = "by:Ann\nid:text\n1:a;b,c\n"
    assert plain(read(content, skip=1, separator=":")) == {1: "a;b,c"}
