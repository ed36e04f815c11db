"""Run as a program, this prints the kernels that traffic needed and the warm-up had not loaded."""

import gc
import random
import subprocess
import sys

from numba.core.dispatcher import Dispatcher

from learners import explain
from learners.registry import KINDS
from service.model import reports
from service.warmup import warm_up
from tests.servers import ROOT
from tests.service.model.support import Fold

X = {"n": 1.5, "c": "red", "t": "two red shoes", "d": "2024-01-02", "v": [1, 2], "o": {"k": True}}
FEATURES = [{}, {"scale": "standard", "crosses": [["n", "c"]]}, {"spatial_sign": True}]


def test_no_request_pays_for_loading_a_kernel():
    command = [sys.executable, "-m", "tests.service.test_warmup"]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (run.returncode, run.stdout) == (0, ""), run.stderr


def signatures(of):
    kernels = [thing for thing in gc.get_objects() if issubclass(type(thing), Dispatcher)]
    return {f"{k.py_func.__qualname__}{signature}" for k in kernels for signature in of(k)}


def traffic(kind, task, features):
    fold = Fold(task, learner=kind, features=features, labels={"wait_seconds": 5, "default": 0})
    fold.send([{"x": X, "id": "first"}, {"bad": 1}])
    fold.send([{"x": {"n": i, "m": 1}, "y": i % 2} for i in range(10)])
    fold.command("add_challenger", name="other", learner=kind)
    fold.send([{"x": X, "y": 1, "weight": 2, "id": 1}, {"x": {}, "id": 2}, {"id": 2, "y": 1}])
    fold.command("promote", challenger="other")
    fold.restart()
    fold.queries()
    fold.wait(10)
    fold.command("rollback", version=1)
    fold.send([{"x": X, "y": 1, "id": 1}, {"x": X, "y": 0}])
    model, champion = fold.model, fold.model.lineup.champion.pipeline
    model.predict(X)
    explain.weights(champion, model.labels, 0, 10)
    explain.explain(champion, model.reader, model.labels, X)
    fold.metrics(), reports.history(model), reports.drift(model), model.scores.served.curves()


def print_gained(of, hosted):
    before = signatures(of)
    for kind, spec in KINDS.items():
        for task in spec.tasks if spec.hosted == hosted else ():
            traffic(kind, task, random.Random(kind + task).choice(FEATURES))
    print(*sorted(signatures(of) - before), sep="\n", end="")


if __name__ == "__main__":
    warm_up()
    assert signatures(lambda kernel: kernel.signatures)
    print_gained(lambda kernel: kernel.signatures, hosted=False)
    # River's learners load their kernels when they are first used, but compile none.
    print_gained(lambda kernel: +kernel.stats.cache_misses, hosted=True)
