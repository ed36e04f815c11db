import gzip
import io
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from service.tables import TableError, open_table

ROOT = Path(__file__).parents[3]
COUNT_ROWS = """
from service.tables import open_table
with open_table("-", "y") as table:
    rows = sum(map(len, table))
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(rows, peak.split()[1])
"""


def parquet(**columns):
    out = io.BytesIO()
    pq.write_table(pa.table(columns), out)
    return out.getvalue()


def piped(content):
    """Rows read from standard input by another process, and its peak memory in kB."""
    command = [sys.executable, "-c", COUNT_ROWS]
    done = subprocess.run(command, input=content, capture_output=True, cwd=ROOT, check=True)
    return tuple(map(int, done.stdout.split()))


FORMATS = {
    "csv": b"a,id,y\n1.5,r1,0\n2,r2,1\n3,r3,\n",
    "rows": b'{"a":1.5,"id":"r1","y":0}\n\n{"a":2,"y":1.0},\n{"a":3}',
    "events": b'{"x":{"a":1.5,"id":1},"y":0}\n{"x":{"a":2},"y":true}\n{"x":{"a":3},"y":null}\n',
    "parquet": parquet(
        a=[Decimal("1.5"), Decimal(2), Decimal(3)],
        id=["r1", "r2", "r3"],
        y=[0, 1, float("nan")],
        __index_level_0__=[7, 8, 9],
    ),
}


@pytest.mark.parametrize("content", FORMATS.values(), ids=FORMATS)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_every_format_is_known_by_its_content(read, content, pack):
    table = read(pack(content), "Y", drop=["ID"])
    assert table.x == [{"a": 1.5}, {"a": 2}, {"a": 3}]
    assert table.y == [*table.classes, None]
    assert table.bytes_read == table.total_bytes == len(pack(content))


@pytest.mark.parametrize("content", [FORMATS["parquet"], gzip.compress(FORMATS["csv"])])
def test_standard_input_is_read(content):
    assert piped(content)[0] == 3


def test_ten_times_the_rows_take_no_more_memory():
    header, rows = b"a,b,c,y\n", b"0.123456,7654.321,some words,1\n1.123456,4.321,more words,0\n"
    (few, small), (many, large) = (piped(header + rows * n) for n in (250_000, 2_500_000))
    assert (few, many) == (500_000, 5_000_000)
    assert large < 1.25 * small


def test_events_keep_their_ids_weights_and_values(read):
    table = read('{"x":{"a":"NA"},"y":"p","id":7}\n{"x":{"b":[1]},"y":"q","weight":2}\n{"y":1}\n[')
    assert table.x == [{"a": "NA"}, {"b": [1]}]
    assert (table.batches[0].ids, table.batches[0].weights) == ([7, None], [None, 2])
    assert sorted(example[:6] for example in table.malformed_examples) == ["Line 3", "Line 4"]


def test_strings_in_flat_rows_are_read_as_cells_are(read):
    table = read('{"on":"31/1/24","n":"n/a","y":0}\n{"on":"1/2/24","n":2,"o":{"k":1},"y":1}\n')
    assert table.x == [{"on": "2024-01-31", "n": None}, {"on": "2024-02-01", "n": 2, "o": {"k": 1}}]


def test_parquet_keeps_nested_columns_and_reads_dictionaries(read):
    y = pa.array(["a", "b"]).dictionary_encode()
    table = read(parquet(user=[{"age": 3}, None], tags=[["p"], []], y=y))
    assert table.x == [{"user": {"age": 3}, "tags": ["p"]}, {"user": None, "tags": []}]
    assert table.y == ["a", "b"]


@pytest.mark.parametrize(("encoding", "line"), [("cp1252", 3), ("utf-16", 1)])
def test_another_encoding_needs_the_option(read, encoding, line):
    content = "a,y\nb,0\né,1\n".encode(encoding)
    with pytest.raises(TableError, match=f"Line {line} is not utf-8.*--encoding"):
        read(content)
    assert read(content, encoding=encoding).x[1] == {"a": "é"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(FORMATS["csv"])[:-9], "cut short"),
        (FORMATS["parquet"][:-9], "damaged"),
        (b"PK\x03\x04...", "Save it as CSV"),
        (b'[{"a": 1, "y": 0}]', "one object a line"),
    ],
    ids=["gzip", "parquet", "workbook", "array"],
)
def test_a_file_that_is_no_table_says_why(read, content, message):
    with pytest.raises(TableError, match=message):
        read(content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(TableError, match=r"absent\.csv: No such file"):
        open_table(tmp_path / "absent.csv", "y")
