import csv
import io
import random

import pytest

from service.tables import TableError

CLEAN = "size,city,y\n1.5,New York,yes\n2,Paris,no\n-3.25,Paris,no\n"
X = [
    {"size": 1.5, "city": "New York"},
    {"size": 2, "city": "Paris"},
    {"size": -3.25, "city": "Paris"},
]
BODY = CLEAN.partition("\n")[2]
SAVED = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": '# size city     y\n  1.5 "New York" yes \n  2   Paris no\n-3.25  Paris no\n',
    "spaces after commas": CLEAN.replace("New York", '"New York"').replace(",", ", "),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR and no last line end": CLEAN.strip().replace("\n", "\r"),
    "title": "Sales report\n\nExported,2024-01-01\n" + CLEAN,
    "padded title": "Target,y,\n,,\n" + CLEAN,
    "Excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "blank rows": CLEAN.replace("yes\n", "yes\n\n  \n,,\n") + ",,\n",
    "bare separators": CLEAN + ",,\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "units": "size,city,y\ncm,,\n" + BODY,
    "totals": CLEAN + "Total,,\n\n",
    "header again": CLEAN.replace("yes\n", "yes\nsize,city,y\n"),
    "pandas index": ",size,city,y\n0,1.5,New York,yes\n1,2,Paris,no\n2,-3.25,Paris,no\n",
    "R row names": "size,city,y\na,1.5,New York,yes\nb,2,Paris,no\nc,-3.25,Paris,no\n",
    "letter case": CLEAN.replace(",y\n", ", Y \n").replace("-3.25,Paris,no", "-3.25,Paris,NO"),
    "no-break space": CLEAN.replace(" ", "\xa0"),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize("target", ["y", "last"])
def test_the_same_table_saved_another_way_reads_the_same(read, text, target):
    if target == "last" and text.startswith("Target"):
        text = text.replace("Target,y", "Report,")
    table = read(text, target)
    assert (table.x, table.y, table.malformed) == (X, ["yes", "no", "no"], 0)


@pytest.mark.parametrize("target", ["last", "3", "-1", "column3"])
def test_without_a_header_columns_go_by_position(read, target):
    table = read(BODY, target, drop=["2"])
    assert table.target == "column3"
    assert table.x == [{"column1": row["size"]} for row in X]


def test_a_first_row_with_gaps_is_neither_header_nor_title(read):
    assert read("?,,,1,a\n1,2,3,4,b\n5,6,7,8,a\n", "last").y == ["a", "b", "a"]


def test_a_header_can_be_declared(read):
    table = read("2023,2024\n1,2\n3,4\n", "2024", header=True)
    assert table.x == [{"2023": 1}, {"2023": 3}]


def test_columns_with_one_name_are_both_kept(read):
    assert read("a,a,y\n1,2,0\n3,4,1\n").x[0] == {"a": 1, "a_2": 2}


@pytest.mark.parametrize("closer", ["plain", 'he said"', '"Hi" there'])
def test_stray_quotes_swallow_no_rows(read, closer):
    table = read(f'y\ttext\nham\t"Keep going\nspam\twin\nham\t{closer}\nham\t"bye\n')
    assert table.y == ["ham", "spam", "ham", "ham"]


def test_a_late_quote_that_never_closes_swallows_no_rows(read, small_chunks):
    rows = [f"{i},word,{i % 2}\n" for i in range(300)]
    rows[200] = '200,"word,0\n'
    table = read("n,text,y\n" + "".join(rows))
    assert [row["n"] for row in table.x] == list(range(300))


def test_malformed_lines_are_counted_and_named(read):
    table = read(CLEAN + "1,2\n1,Rome,Italy,no\n4,Oslo,no\n")
    assert (table.lines, table.malformed) == ([2, 3, 4, 7], 2)
    assert table.malformed_examples[1] == "Line 6 should have 3 cells but has 4: '1,Rome,Italy,no'"


def test_total_is_a_category_when_other_rows_have_it(read):
    assert len(read("kind,y\ntotal,1\npart,0\ntotal,1\n").y) == 3


@pytest.mark.parametrize("seed", range(30))
def test_what_a_csv_writer_wrote_comes_back_wherever_chunks_end(read, small_chunks, seed):
    rng = random.Random(seed)
    separator, mark = rng.choice(",;\t"), rng.choice(".,")
    texts = ["plain"] * 20 + ["a, b; c", 'say "hi"', "two\nlines", "x\n\ny", "é好", None]
    rows = [
        (rng.choice([i + 0.25, -i - 0.5, None]), rng.choice(texts), rng.choice(["a", "b", None]))
        for i in range(200)
    ]
    rows = [(0.5, "plain", "a"), (1.5, "plain", "b"), *(row for row in rows if any(row))]
    out = io.StringIO()
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(out, delimiter=separator, quoting=quoting)
    writer.writerow(["n", "text", "y"])
    lines = []
    for n, text, y in rows:
        out.write("\r\n" * (rng.random() < 0.02))
        lines.append(out.getvalue().count("\n") + 1)
        writer.writerow([n and str(n).replace(".", mark), text, y])
    table = read(out.getvalue())
    assert [(x["n"], x["text"], y) for x, y in zip(table.x, table.y, strict=True)] == rows
    assert table.lines == lines


@pytest.mark.parametrize(
    ("text", "target", "message"),
    [
        ("", "y", "is empty"),
        ("a,y\n", "y", "header but no rows"),
        ("y\n1\n0\n", "y", "only one column"),
        (CLEAN, "sise", "no column 'sise'. Did you mean 'size'"),
        (CLEAN, "4", "position from 1 to 3"),
        ("y,y\n1,2\n", "y", "2 columns are named 'y'"),
    ],
)
def test_a_table_that_cannot_be_read_says_why(read, text, target, message):
    with pytest.raises(TableError, match=message):
        read(text, target)
