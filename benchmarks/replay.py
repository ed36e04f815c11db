"""`headrace replay` against River's `iter_csv` and `progressive_val_score`, on one generated CSV.

    python -m benchmarks.replay [--rows 1000000]

Each is timed as a whole process, start-up included. Replay keeps every metric, two baselines and
a drift detector; River is run with four metrics, and with accuracy alone, which is its quickest.
Replay's two processes use two cores, and its peak memory is that of the larger one.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.shapes import USUAL

ROOT = Path(__file__).parents[1]
DISTINCT_ROWS = 20_000

RIVER = """
import json, sys
from river import evaluate, linear_model, metrics, preprocessing, stream

path = sys.argv[1]
converters = dict.fromkeys(open(path).readline().strip().split(","), float) | {"y": "1".__eq__}
rows = stream.iter_csv(path, target="y", converters=converters)
model = preprocessing.StandardScaler() | linear_model.LogisticRegression()
accuracy = scores = metrics.Accuracy()
if sys.argv[2] == "four":
    scores = accuracy + metrics.F1() + metrics.LogLoss() + metrics.ROCAUC()
evaluate.progressive_val_score(rows, model, scores)
lifetime = {"accuracy": accuracy.get()}
print(json.dumps({"events": int(accuracy.cm.n_samples), "metrics": {"lifetime": lifetime}}))
"""


def write_csv(path: Path, rows: int) -> None:
    events = USUAL.sample(min(rows, DISTINCT_ROWS))
    lines = [",".join(map(str, [*e["x"].values(), int(e["y"])])) + "\n" for e in events]
    with path.open("w") as file:
        file.write(",".join([*events[0]["x"], "y"]) + "\n")
        for start in range(0, rows, len(lines)):
            file.writelines(lines[: rows - start])


def measure(command: list[str], stdin=None) -> tuple[float, float, dict]:
    """Seconds, peak megabytes and the report."""
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *command],
        cwd=ROOT,
        stdin=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"{command[-1]} failed"
    return time.perf_counter() - started, usage.ru_maxrss / 1024, json.loads(output)


def replay(file: str, stdin=None) -> tuple[float, float, dict]:
    options = ["--target", "y", "--learner", "logistic", "--no-check", "--json"]
    return measure(["-m", "service", "replay", *options, file], stdin)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as folder:
        write_csv(path := Path(folder) / "rows.csv", rows)
        replay(str(path))  # Compiles the kernels, if they are not cached.
        ours = sorted((replay(str(path)) for _ in range(3)), key=lambda run: run[0])
        again = ["awk", "NR == 1 || FNR > 1", *[path] * 10]
        with subprocess.Popen(again, stdout=subprocess.PIPE) as source:
            tenfold = replay("-", source.stdout)
        rivers = {
            "River, four metrics": measure(["-c", RIVER, str(path), "four"]),
            "River, accuracy alone": measure(["-c", RIVER, str(path), "one"]),
        }

    print(f"{'':32}{'rows':>12}{'seconds':>9}{'rows/s':>11}{'peak MB':>9}{'accuracy':>10}")
    runs = rivers | {"replay (median of 3)": ours[1], "replay, tenfold, from a pipe": tenfold}
    for name, (seconds, megabytes, report) in runs.items():
        events, accuracy = report["events"], report["metrics"]["lifetime"]["accuracy"]
        figures = f"{seconds:9.2f}{events / seconds:11,.0f}{megabytes:9.0f}{accuracy:10.4f}"
        print(f"{name:32}{events:12,}{figures}")
    for name, (seconds, _, _) in rivers.items():
        slowest, median, fastest = (seconds / run[0] for run in reversed(ours))
        print(f"replay against {name}: {median:.1f}x ({slowest:.1f}x to {fastest:.1f}x)")


if __name__ == "__main__":
    main()
