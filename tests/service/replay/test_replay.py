import csv
import gzip
import json
import random
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

from service.cli import app
from service.replay.remote import Remote
from service.tables import source
from tests.servers import ROOT, ndjson

LOGISTIC = ("--learner", "logistic")
rng = random.Random(0)
# Features can have the names that mean something else in an event.
XS = [
    {"id": rng.randint(1, 50), "weight": round(rng.gauss(70, 9), 1), "y": rng.choice("abc")}
    for _ in range(600)
]
YS = ["ill" if x["weight"] + rng.gauss(0, 5) > 75 else "well" for x in XS]
ROWS = [x | {"state": y} for x, y in zip(XS, YS, strict=True)]
EVENTS = [{"x": x, "y": y} for x, y in zip(XS, YS, strict=True)]


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(source, "CHUNK_CHARS", 3000)
    monkeypatch.delenv("HEADRACE_TOKEN", raising=False)


@pytest.fixture
def write(tmp_path):
    def write(rows, name="rows.csv"):
        with (tmp_path / name).open("w", newline="") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
        return tmp_path / name

    return write


def run(path, *options, target="state"):
    return CliRunner().invoke(app, ["replay", str(path), "--target", target, *map(str, options)])


def report(path, *options, **target):
    result = run(path, "--json", "--no-check", *options, **target)
    assert result.exit_code == 0, (result.output, result.exception)
    return json.loads(result.stdout)


def test_every_format_gives_the_metrics_that_a_server_does(write, tmp_path, server, name):
    server.create(name, classes=["well", "ill"], learner="logistic")
    server.many(name, "learn", EVENTS)
    (tmp_path / "rows.gz").write_bytes(gzip.compress(write(ROWS).read_bytes()))
    (tmp_path / "rows.ndjson").write_bytes(ndjson(ROWS))
    (tmp_path / "events.ndjson").write_bytes(ndjson(EVENTS))
    pq.write_table(pa.Table.from_pylist(ROWS), tmp_path / "rows.parquet")
    for path in tmp_path.iterdir():
        ours = report(path, *LOGISTIC, target="y" if path.stem == "events" else "state")
        assert (ours["events"], ours["rejected"], ours["warnings"]) == (600, 0, [])
        assert ours["metrics"].items() <= server.show(name).items(), path.name
        assert ours["metrics"]["lifetime"]["auc"] > 0.8


def test_the_scale_is_the_model_s_here_and_on_a_server(write, server, name):
    path, there = write(ROWS), ("--url", server.url, "--model", name)
    here = report(path, *LOGISTIC, "--scale", "minmax")["metrics"]["lifetime"]
    assert here != report(path, *LOGISTIC)["metrics"]["lifetime"]
    assert here == report(path, *LOGISTIC, "--scale", "minmax", *there)["metrics"]["lifetime"]
    assert "differs" in run(path, "--scale", "none", *there).output


def test_compiling_is_not_announced_once_kernels_are_cached(write, caplog):
    report(write(ROWS), *LOGISTIC)
    with caplog.at_level("INFO", "headrace"):
        result = run(write(ROWS), "--no-check", *LOGISTIC)
    assert result.exit_code == 0
    assert "compiling" not in caplog.text + result.output


def test_standard_input_is_read_and_only_json_goes_to_standard_output(write):
    command = [sys.executable, "-m", "service", "replay", "-", "--target", "last", "--json"]
    text = write(ROWS).read_bytes()
    done = subprocess.run([*command, *LOGISTIC], cwd=ROOT, input=text, capture_output=True)
    printed = json.loads(done.stdout)
    assert printed["events"] == printed["check"]["events"]["used"] == 600
    assert b"'ill' is positive" in done.stderr


def test_tables_show_the_metrics_the_baselines_and_the_check(write):
    path = write([row | {"[/bold]": row["state"]} for row in ROWS])
    result, accuracy = (
        run(path, *LOGISTIC),
        report(path, *LOGISTIC)["metrics"]["lifetime"]["accuracy"],
    )
    for text in ("Learned 600 rows", f"{accuracy:.4f}", "baseline: majority", "batch counterpart"):
        assert text in result.stdout
    assert "'[/bold]' alone gives the target away" in result.stderr


@pytest.mark.parametrize("where", ["here", "delayed", "on a server"])
def test_every_row_is_accounted_for(write, server, name, where):
    rows = [dict(row) for row in ROWS]
    rows[3]["state"], rows[4]["state"], rows[500]["state"] = "", "NA", "unsure"
    rows[550]["weight"] = "inf"
    (path := write(rows)).write_bytes(path.read_bytes() + b"1,2,3,4,5,6\r\n1,2,a,ill\r\n")
    options = {"delayed": ("--delay", 20), "on a server": ("--url", server.url, "--model", name)}
    ours = report(path, *LOGISTIC, *options.get(where, ()))
    counts = [ours[key] for key in ("events", "rejected", "without_target", "malformed")]
    assert counts == [597, 5, 2, 1]
    assert [line[:8] for line in ours["examples"]] == ["Line 602", "Line 502", "Line 552"]


@pytest.mark.parametrize("delay", [1, 150, 300])
def test_a_delayed_label_comes_after_so_many_more_predictions(write, server, name, delay):
    server.create(name, classes=["well", "ill"], learner="logistic")
    for i in range(200 + delay):
        if i < 200:
            server.one(name, "predict", x=XS[i], id=i)
        if i >= delay:
            server.one(name, "label", id=i - delay, y=YS[i - delay])
    ours = report(write(ROWS[:200]), *LOGISTIC, "--delay", delay)
    assert ours["events"] == 200
    assert ours["metrics"]["lifetime"] == server.show(name)["lifetime"]


def test_codes_with_leading_zeros_are_all_categories(write, server, name):
    rows = [{"zip": rng.choice(["02134", "10001"]), "state": y} for y in YS]
    report(write(rows), *LOGISTIC, "--url", server.url, "--model", name)
    assert server.show(name, "weights")["weights"].keys() == {"zip=02134", "zip=10001"}


def test_an_interrupted_feed_goes_on_and_learns_nothing_twice(write, server, name, monkeypatch):
    def interrupted(self, rows, seq):
        receipt = send(self, rows, seq)
        if seq:
            raise KeyboardInterrupt
        return receipt

    path, remote, send = write(ROWS), ("--url", server.url, "--model", name), Remote._send
    with monkeypatch.context() as patch:
        patch.setattr(Remote, "_send", interrupted)
        assert run(path, *LOGISTIC, *remote).exit_code != 0
    had = server.show(name)["events"]
    resumed = report(write(ROWS, "renamed.csv"), *remote, "--task", "binary", target="STATE")
    assert (resumed["events"], resumed["duplicates"]) == (600 - had, had) and 0 < had < 600
    assert resumed["metrics"]["lifetime"] == report(path, *LOGISTIC)["metrics"]["lifetime"]
    assert report(path, *remote)["events"] == 0
    assert report(write([*ROWS[:-1], ROWS[0]]), *remote)["events"] == 600


def test_a_file_that_cannot_be_read_to_its_end_teaches_a_server_nothing(write, server, name):
    server.create(name, classes=["well", "ill"], learner="logistic")
    (path := write(ROWS)).write_bytes(path.read_bytes() + b"1,2,\xe9,ill\r\n")
    assert "--encoding" in run(path, "--url", server.url, "--model", name).stderr
    assert server.show(name)["events"] == 0


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["--learner", "linear"], "linear cannot do binary"),
        (["--learner", "{kind"], "neither a kind nor JSON"),
        (["--learner", '{"kind": "logistic", "l2": -1}'], "l2"),
        (["--classes", "a,b"], "No row could be learned. Line 2: y:"),
        (["--drop", "height"], "height"),
        (["--model", "m"], "go together"),
        (["--url", "localhost", "--model", "m"], "not a server's URL"),
    ],
)
def test_a_wrong_command_ends_with_its_reason(write, options, reason):
    result = run(write(ROWS), "--no-check", *options)
    assert result.exit_code == 1 and reason in result.stderr


LEAKS = {
    "a copy in other words": (lambda i: {"ill": "x", "well": "z"}[YS[i]], YS),
    "a threshold": (lambda i: i % 7 + 10 * (YS[i] == "ill"), YS),
    "present for one class": (lambda i: f"note{i}" * (YS[i] == "ill"), YS),
    "a function": (lambda i: (i * 37 % 600) ** 3, [i * 37 % 600 for i in range(600)]),
    "a sum": (lambda i: i * 37 % 60, [i * 37 % 60 + XS[i]["id"] for i in range(600)]),
}


@pytest.mark.parametrize("kind", LEAKS)
def test_a_column_that_gives_the_target_away_draws_a_warning(write, kind):
    leak, ys = LEAKS[kind]
    path = write([x | {"leak": leak(i), "state": ys[i]} for i, x in enumerate(XS)])
    learner = ("--learner", "logistic" if ys is YS else "linear")
    (warning,) = report(path, *learner)["warnings"]
    assert "'leak'" in warning and "weight" not in warning
    assert report(path, *learner, "--drop", "leak")["warnings"] == []


def test_unique_names_in_a_sorted_file_are_no_leak(write):
    rows = [{"name": f"n{i}", "same": 1, "state": y} for i, y in enumerate(sorted(YS))]
    assert report(write(rows), *LOGISTIC)["warnings"] == []
