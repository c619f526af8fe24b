"""Files give dates, numbers and vectors as such, or a refusal that names the column."""

import csv
import io
import json
import random
import sys
import uuid
import zipfile
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import polars as pl
import pytest
import xlsxwriter

from nearwise_cli import readers
from nearwise_cli.main import main
from nearwise_cli.readers import FileError


def as_csv(rows, separator=","):
    file = io.StringIO()
    csv.writer(file, delimiter=separator).writerows(rows)
    return file.getvalue()


def as_workbook(**sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "dd/mm/yyyy"}) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return file.getvalue()


def as_zip(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def as_binary(frame, form="parquet"):
    file = io.BytesIO()
    getattr(frame, f"write_{form}")(file)
    return file.getvalue()


def respelt(rows, day, price):
    spelt = (
        [key, text, d and day(d), None if p is None else price(p)] for key, text, d, p in rows[1:]
    )
    return [rows[0], *spelt]


def records(rows):
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


def european(price):
    return f"{price:,.2f} €".translate(str.maketrans(",.", ".,"))


def quoted(rows):
    return records(respelt(rows, str, str))


# Each makes a file's content from rows, and gives the options that it needs.
FORMS = {
    "a.csv": lambda rows: (as_csv(rows), {}),
    "us.csv": lambda rows: (as_csv(respelt(rows, "{:%m/%d/%Y}".format, "${:,.2f}".format)), {}),
    "de.csv": lambda rows: (
        as_csv(respelt(rows, "{:%d.%m.%Y}".format, european), ";").encode("cp1252"),
        {"encoding": "cp1252"},
    ),
    "uk.txt": lambda rows: (
        as_csv(respelt(rows, "{:%d %b %Y}".format, "GBP {}".format), "\t").encode("utf-16"),
        {"encoding": "utf-16"},
    ),
    "a.dat": lambda rows: (as_csv(rows, "\1").replace("\1", "::"), {"separator": "::"}),
    "a.zip": lambda rows: (as_zip({"README.txt": "Hello", "data/a.csv": as_csv(rows)}), {}),
    "a.xlsx": lambda rows: (as_workbook(Notes=[["Hello"]], Shop=[["Our shop"], [], *rows]), {}),
    "a.parquet": lambda rows: (as_binary(pl.DataFrame(records(rows))), {}),
    "a.feather": lambda rows: (as_binary(pl.DataFrame(records(rows)), "ipc"), {}),
    "a.jsonl": lambda rows: ("\n".join(map(json.dumps, quoted(rows))), {}),
    "wrapped.json": lambda rows: (
        json.dumps({"n": 1, "shop": {"all": quoted(rows)}}, indent=1),
        {},
    ),
    "by-id.json": lambda rows: (json.dumps({each["id"]: each for each in quoted(rows)}), {}),
    "columns.json": lambda rows: (pl.DataFrame(quoted(rows)).to_pandas().to_json(), {}),
}


@pytest.mark.parametrize("file", FORMS)
def test_one_table_gives_the_same_answers_in_every_form(read, client, name, file):
    rng = random.Random(file)
    rows = [
        [
            key,
            rng.choice(["red café", 'red, "big"\nmug']),
            rng.choice([None, *[date(2023, 1, 1) + timedelta(rng.randrange(400))] * 5]),
            rng.choice([None, 9.5, 120.0, 1234.56, rng.randrange(10_000) / 100]),
        ]
        for key in range(30)
    ]
    content, options = FORMS[file]([["id", "body", "added", "price"], *rows])
    data = read(content, file, text="body", **options)
    assert data.items.to_list() == [row[1] for row in rows]
    assert data.metadata.rows() == [tuple(row[2:]) for row in rows]
    where = {"added": {"gte": "2023-06-01"}, "price": {"lt": 50}}
    expected = {key for key, _, d, p in rows if d and d >= date(2023, 6, 1) and p and p < 50}
    assert set(data.create(client, name).search("red", 30, where=where).ids) == expected != set()


def column(save, cells, **options):
    rows = [["id", "x"], *enumerate(cells)]
    return readers.read_frame(save(as_csv(rows)), header=True, **options)["x"].to_list()


def at(hour, minute=0):
    return datetime(2024, 3, 14, hour, minute, tzinfo=UTC)


DAY = date(2024, 3, 14)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["March 14th, 2024", "Thu, 14-Mar-24", "2024/3/14", "2024年3月14日"], [DAY] * 4),
        (["3/14/24", "3/4/24", "N/A"], [DAY, date(2024, 3, 4), None]),
        (["04.03.2024"], [date(2024, 3, 4)]),
        (["14/03/2024 12:05 AM", "2024-03-14T09:00+02:00", "2024-03-14"], [at(0, 5), at(7), at(0)]),
        (["2024-03-14 21:30:00 UTC", "2024-03-14 21:30:00.000+00"], [at(21, 30)] * 2),
        (["1.5", "#DIV/0!", "2"], [1.5, None, 2]),
        (["-$9.5", "$-1", "($1,200.00)", "3"], [-9.5, -1, -1200, 3]),
        (["CHF 1'234.50", "12,34,567.00"], [1234.5, 1234567]),
        (["(2)", "3-", "\uff11\uff10", "4"], [-2, -3, 10, 4]),
        (["$1,200", "$950"], [1200, 950]),
        (["9.5 kg", "1,200.5 kg"], [9.5, 1200.5]),
        (["90 min", "2 Seasons"], None),
        (["Thu Mar 14 09:00:00 +0200 2024", "14MAR2024"], [at(7), at(0)]),
        (["(1999)", "(2004)"], None),
        (["12%", "7.5 %"], [12, 7.5]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["1.2.10", "1.2.3", "2.0.1"], None),
        (["10.100.200.100", "192.168.100.101"], None),
        (["38", "40", "XL"], None),
        (["12-34-56", "40-47-84"], None),
        (["+44 207 946 0958", "020 7946 0958"], None),
    ],
)
def test_cells_are_read_as_people_mean_them(save, cells, values):
    assert column(save, cells) == (values or cells)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024", "03/04/2024"], "line 2: .* told apart; pass --dates dmy or --dates mdy"),
        (["14/03/2024", "15/03/2024", "03/16/2024"], "line 4: .* cannot be read as a date"),
        (["2024-03-14", "2024-02-30"], "line 3: .* cannot be read as a date"),
        (["14 mars 2024", "3 juin 2023"], "line 2: .* cannot be read as a date"),
        (["9.5", "120", "ask"], "line 4: column 'x' has 'ask', .*--missing"),
        (["$9.5", "€3"], "line 3: column 'x' has '€3', but others are in \\$"),
    ],
)
def test_a_column_that_cannot_be_read_as_meant_is_refused(save, cells, message):
    with pytest.raises(FileError, match=message):
        column(save, cells)
    assert column(save, cells, type={"x": "text"}) == cells


def test_an_option_tells_day_from_month(save):
    assert column(save, ["01/02/2024"], dates="mdy") == [date(2024, 1, 2)]


@pytest.mark.parametrize(
    "cell",
    [
        "{0.5,1.5,2}",
        "(0.5, 1.5, 2)",
        "[np.float32(0.5), 1.5, 2]",
        "tensor([0.5, 1.5, 2.], device='cpu')",
    ],
)
def test_vectors_in_any_wrapping(read, plain, cell):
    assert plain(read(as_csv([["id", "v"], [1, cell]]))) == {1: [0.5, 1.5, 2]}
    assert plain(read(json.dumps([{"id": 1, "v": cell}]), "a.json")) == {1: [0.5, 1.5, 2]}


def test_what_looks_like_vectors_is_never_compared_as_text(read, plain):
    with pytest.raises(FileError, match=r"line 2: column 'v' has '\.\.\.'"):
        read("id,v\n1,[0.1 0.2 ... 0.9]\n")
    for cell in "0.1 0.2 0.3", '"0.1,0.2"', "1 0 1 1":
        with pytest.raises(FileError, match="looks like vectors; pass --vector 'v'"):
            read(f"id,v\n1,{cell}\n")
    assert plain(read("id,v\n1,0.1 0.2 0.3\n", vector="v")) == {1: [0.1, 0.2, 0.3]}


def test_parquet_keeps_every_digit(read, client, name):
    long, key = Decimal("12345678901234567.89"), uuid.UUID(int=7)
    frame = pl.DataFrame(
        {
            "id": pl.Series([2**63 + 1], dtype=pl.UInt64),
            "text": ["a"],
            "long": [long],
            "price": [Decimal("19.99")],
            "rating": pl.Series([4.1], dtype=pl.Float32),
            "key": [key.bytes],
            "zip": ["90210"],
        }
    )
    docs = read(as_binary(frame), "a.parquet").create(client, name)
    expected = {"long": str(long), "price": 19.99, "rating": 4.1, "key": str(key), "zip": "90210"}
    assert docs.get([str(2**63 + 1)]).metadata == [expected]


def test_a_sheet_keeps_small_numbers_and_its_row_numbers(read, plain):
    rows = [["id", "x", "y"], ["a\nb", 1.234e-12, 1 / 3], [], ["c", 1, 2]]
    assert plain(read(as_workbook(A=rows), "a.xlsx"))["a\nb"] == [1.234e-12, 1 / 3]
    with pytest.raises(FileError, match="line 5: the id 'c' is on line 4 too"):
        read(as_workbook(A=[*rows, rows[-1]]), "a.xlsx")


def test_matrix_market_with_signs_and_unsigned_values(read, plain):
    banner = "%%MatrixMarket matrix array {} general\n1 2\n"
    assert plain(read(banner.format("real") + "+1.5\n1D+02\n", "a.mtx")) == {0: [1.5, 100]}
    assert plain(read(banner.format("unsigned-integer") + "1\n2\n", "a.mtx")) == {0: [1, 2]}


def test_a_folder_or_an_archive_of_texts(read, plain, tmp_path):
    files = {"a.txt": "one", "sub/b.md": "two", ".hidden": "no", "logo.png": "\0"}
    for name, text in files.items():
        (tmp_path / "docs" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "docs" / name).write_text(text)
    for data in readers.read(tmp_path / "docs"), read(as_zip(files), "docs.zip"):
        assert plain(data) == {"a.txt": "one", "sub/b.md": "two"}
        assert data.notes == ["these are not plain text, so are left out: logo.png"]


TEXTS = [["id", "text"], [1, "a"]]
SEVERAL = {
    "a.xlsx": as_workbook(one=[["id", "x"], [2, 3]], two=TEXTS),
    "a.zip": as_zip({"one.csv": "id,x\n2,3", "two.csv": as_csv(TEXTS)}),
    "a.json": json.dumps({"one": [{"x": 3}], "two": records(TEXTS)}),
}


@pytest.mark.parametrize("file", SEVERAL)
def test_one_of_several_tables_must_be_named(read, plain, file):
    with pytest.raises(FileError, match=r"pass --(part|sheet) with one of.*: one"):
        read(SEVERAL[file], file)
    assert plain(read(SEVERAL[file], file, part="two.csv" if "zip" in file else "two")) == {1: "a"}


@pytest.mark.parametrize(
    ("file", "content", "options", "message"),
    [
        ("a.csv", "id,text\n1,a".encode("utf-16-le"), {}, "zero bytes.*--encoding"),
        ("a.csv", "id,text\n1,a", {"encoding": "klingon"}, "no encoding of text"),
        ("a.pdf", b"%PDF-1.7\n\xe2", {}, "a PDF document"),
        ("a.zip", SEVERAL["a.zip"][:-30], {}, "not valid zip"),
        ("a.xml", "<shop><item/></shop>", {}, "XML and HTML are not read"),
        ("a.mtx", "%%MatrixMarket matrix array real symmetric\n2 2\n1\n2\n", {}, "declares 3"),
    ],
)
def test_a_refusal_names_the_true_cause(read, file, content, options, message):
    with pytest.raises(FileError, match=message):
        read(content, file, **options)


SHOP = "id,name,about,added,size\n1,mug,日本 é,25.12.2019,9 kg\n2,jug,,14.03.2024,1.2 t\n"


def test_no_repeated_option_is_dropped(nearwise, save, name):
    nearwise("load", name, save(SHOP), "--text", "name", "--text", "about")
    for word in "mug", "日本":
        assert [hit["id"] for hit in nearwise.json("search", name, "--text", word)] == [1]
    code, printed = nearwise.run("search", name, "--id", 1, "--id", 2)
    assert code == 2
    assert "is given 2 times" in printed.err
    assert "two values" in nearwise.error("search", name, "--id", 1, "-pshrink=1", "-pshrink=2")


def test_filters_from_the_command(nearwise, save, name):
    nearwise("load", name, save(SHOP), "--text", "name")
    search = "search", name, "--text", "mug jug", "--where"
    for test in "added>=2023-06-01", "added>25.12.2019", "added=2024-03-14":
        assert [hit["id"] for hit in nearwise.json(*search, test)] == [2]
    assert "'size' holds text, and 2 of its values" in nearwise.error(*search, "size<50")
    assert "are not ISO dates" in nearwise.error(*search, "about>2023-06-01")
    code, printed = nearwise.run(*search, "colour=red", "--format", "json")
    assert (code, printed.out, printed.err) == (0, "[]\n", "note: no item has the field 'colour'\n")


@pytest.mark.parametrize("form", ["table", "json"])
def test_an_ascii_terminal_gets_escapes(nearwise, save, name, monkeypatch, form):
    nearwise("load", name, save(SHOP), "--text", "name")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True))
    monkeypatch.setattr(sys, "argv", ["nearwise", "search", name, "--text=mug", "--format", form])
    with pytest.raises(SystemExit, match="0"):
        main()
    printed = sys.stdout.buffer.getvalue().decode()
    assert "\\u65e5" in printed
    assert form == "table" or json.loads(printed)[0]["about"] == "日本 é"
