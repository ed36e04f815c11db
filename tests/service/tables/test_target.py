import pytest

from service.tables import TableError


@pytest.fixture
def labels(read):
    return lambda cells, **options: read("a,y\n" + "".join(f"1,{c}\n" for c in cells), **options)


@pytest.mark.parametrize(
    ("cells", "task", "classes"),
    [
        ("1 1 0", "binary", ("0", "1")),
        ("1.0 -1.0", "binary", ("-1", "1")),
        ("4 4 2", "binary", ("2", "4")),
        ("UP UP DOWN", "binary", ("DOWN", "UP")),
        ("+ + -", "binary", ("-", "+")),
        ("fraud ok ok", "binary", ("ok", "fraud")),
        ("TRUE FALSE", "binary", ("false", "true")),
        ("soft hard none", "multiclass", None),
        ("-1 0 1 1 0 -1", "multiclass", None),
        ("3 40 17 3 40 17", "regression", None),
        ("0.5 1.5 2.5", "regression", None),
    ],
)
def test_the_task_and_classes_are_worked_out(labels, cells, task, classes):
    table = labels(cells.split())
    assert (table.task, table.classes) == (task, classes)
    assert None not in table.y


def test_each_class_gets_one_spelling(labels):
    assert labels(["Yes", "no", "YES", "1", "false"]).y == ["Yes", "no", "Yes", "Yes", "no"]


def test_rows_without_a_target_reach_the_caller(labels):
    assert labels(["a", "", "NA", "b"]).y == ["a", None, None, "b"]
    assert labels(["1.5", "", "NaN", "2", "3"]).y == [1.5, None, None, 2, 3]


def test_a_file_sorted_by_label_shows_all_its_classes(labels, small_chunks):
    assert labels(["a"] * 300 + ["b"]).classes == ("a", "b")
    cells = ["a"] * 30 + ["b"] * 300 + ["c"] * 30
    table = labels(cells)
    assert (table.task, table.y) == ("multiclass", cells)


def test_a_late_odd_label_is_passed_on_for_the_model_to_reject(labels, small_chunks):
    table = labels(["0", "1"] * 200 + ["maybe"])
    assert (table.task, table.y) == ("binary", ["0", "1"] * 200 + ["maybe"])


def test_options_override_what_was_worked_out(labels):
    assert labels(["0", "1"], task="regression").y == [0, 1]
    table = labels(["ham", "spam", "ham"], classes=("Spam", "Ham"))
    assert (table.classes, table.y) == (("Spam", "Ham"), ["Ham", "Spam", "Ham"])


@pytest.mark.parametrize(
    ("cells", "task", "message"),
    [
        (["", ""], None, "No row has a value"),
        (["a", "a"], None, "two classes.*--classes"),
        (["a", "b", "c"], "binary", "two classes"),
        (["a", "b"], "regression", "needs numbers"),
        ([f"user{i}" for i in range(1001)], None, "more than 1,000 classes"),
    ],
)
def test_a_target_that_fits_no_task_says_why(labels, cells, task, message):
    with pytest.raises(TableError, match=message):
        labels(cells, task=task)
