from datetime import date, datetime

import pytest

from service.tables import TableError


@pytest.fixture
def column(read):
    def column(cells, separator="\t", **options):
        rows = "".join(f"{cell}{separator}{i % 2}\n" for i, cell in enumerate(cells))
        return [row["a"] for row in read(f"a{separator}y\n{rows}", **options).x]

    return column


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "NA", "?", "n/a", "#DIV/0!", "-", "None", ""], [1] + [None] * 7),
        (["red", "none", "NULL"], ["red", "none", None]),
        (["1,234.5", "1,000", "1,23,456"], [1234.5, 1000, 123456]),
        (["1.234,5", "1.000", "1\xa0000,5"], [1234.5, 1000, 1000.5]),
        (["$5", "-$1.50", "3 €", "50%", "\u22122", "+1e3", ".5"], [5, -1.5, 3, 0.5, -2, 1e3, 0.5]),
        (["007", "10001"], ["007", "10001"]),
        (["TRUE", "false", ""], [True, False, None]),
        (["e\u0301", " \xe9 "], ["\xe9", "\xe9"]),
        (["2,5", "1", "about 3"], ["2.5", "1", "about 3"]),
        (["1/2/24", "13/2/24", "NA"], [date(2024, 2, 1), date(2024, 2, 13), None]),
        (["1/2/1999", "2/13/99"], [date(1999, 1, 2), date(1999, 2, 13)]),
        (["2024/1/2", "2 Jan 2024", "January 2nd, 2024", "02-JAN-24"], [date(2024, 1, 2)] * 4),
        (
            ["31.01.2024 12:05 AM", "31.01.2024 1:05:09 pm"],
            [datetime(2024, 1, 31, 0, 5), datetime(2024, 1, 31, 13, 5, 9)],
        ),
        (["2024-01-31T23:00:00+09:00"] * 2, ["2024-01-31T23:00:00+09:00"] * 2),
        (["30/1/2024", "31/1/2024", "soon"], ["2024-01-30", "2024-01-31", "soon"]),
        (["1.2.10", "2.0.11", "3.14.15", "0.9.12"], ["1.2.10", "2.0.11", "3.14.15", "0.9.12"]),
    ],
)
def test_cells_are_read_as_people_mean_them(column, cells, values):
    assert column(cells) == values


def test_ambiguous_dates_need_the_option(column):
    with pytest.raises(TableError, match=r"'1/2/24' on line 3.*--dates day-first"):
        column(["1/1/24", "1/2/24"])
    assert column(["1/1/24", "1/2/24"], dates="day-first")[1] == date(2024, 2, 1)


def test_a_date_far_down_the_file_settles_the_order(column, small_chunks):
    values = column(["1/2/24"] * 500 + ["1/13/24"])
    assert values == [date(2024, 1, 2)] * 500 + [date(2024, 1, 13)]


def test_dates_in_both_orders_are_refused(column, small_chunks):
    with pytest.raises(TableError, match="day-first, but has '1/13/24' on line 102"):
        column(["13/1/24"] * 100 + ["1/13/24"])


@pytest.mark.parametrize(("cell", "separator"), [("1,234", "\t"), ("1.234", ";")])
def test_an_ambiguous_mark_needs_the_option(column, cell, separator):
    with pytest.raises(TableError, match=r"on line 3.*--decimal"):
        column(["7", cell], separator)
    read = {column(["7", cell], separator, decimal=mark)[1] for mark in ("point", "comma")}
    assert read == {1.234, 1234}


def test_another_column_or_a_later_row_settles_the_mark(read, column, small_chunks):
    assert read("a;b;y\n1.234;0,5;0\n7;1;1\n").x[0] == {"a": 1234, "b": 0.5}
    assert column(["1,234"] * 200 + ["0,5"]) == [1.234] * 200 + [0.5]


def test_a_column_may_change_type_late(column, small_chunks):
    assert column(["1"] * 200 + ["2,5"])[-1] == 2.5
    assert column([""] * 200 + ["31/1/24"])[-1] == date(2024, 1, 31)
    values = column(["1"] * 200 + ["many"])
    assert ([float(value) for value in values[:-1]], values[-1]) == ([1] * 200, "many")


def test_codes_are_listed_as_categories(read):
    assert read("zip,n,y\n02134,1,0\n10001,2,1\n").categories == ["zip"]
