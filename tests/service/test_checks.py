import os
import random
import signal
from pathlib import Path

from service.checks import MAX_QUEUED
from tests.servers import Server, eventually

SLOW = {"cuts": 20, "include": ["leave_one_out", "learning_curve", "regularisation_curve"]}


def events(count, seed=0):
    rng = random.Random(seed)
    xs = [
        {"a": rng.gauss(0, 1), "b": rng.gauss(0, 1), "shop": rng.choice("xyz")}
        for _ in range(count)
    ]
    return [{"x": x, "y": x["a"] - x["b"] + rng.gauss(0, 1) > 0} for x in xs]


def trained(server, name, count=1000, **spec):
    server.create(name, **{"learner": "logistic", **spec})
    server.many(name, "learn", events(count))
    return f"/models/{name}/check"


def ended(server, address):
    return eventually(lambda: (r := server.get(address)).status_code in (200, 500) and r, 120)


def checker_of(server):
    """The id of the server's one child, once it has one."""
    lists = Path(f"/proc/{server.process.pid}/task").glob
    return int(eventually(lambda: "".join(path.read_text() for path in lists("*/children"))))


def is_gone(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] == "Z"
    except OSError:
        return True


def test_a_check_gives_its_address_at_once_and_later_its_report_there(server, name):
    path = trained(server, name, window=500)
    assert "start one with POST" in server.get(path).json()["detail"]
    started = server.post(path)
    assert started.status_code == 202
    assert started.headers["location"] == started.json()["url"]
    assert server.get(path).json()["pending"] == started.json()["url"]
    checker, usual = checker_of(server), os.getpriority(os.PRIO_PROCESS, 0)
    eventually(lambda: os.getpriority(os.PRIO_PROCESS, checker) > usual)

    report = ended(server, started.json()["url"]).json()
    assert (report["status"], report["outcome"]) == ("done", "on a par")
    served = server.show(name)["window"]
    assert {metric: report["online"][metric] for metric in served} == served
    assert report["weights"]["online"]["weights"] == server.show(name, "weights")["weights"]
    assert server.show(name, "check") == report | {"pending": None}


def test_bad_requests_are_refused_with_the_cause(server, name):
    server.create(name, check={"events": 0})
    path = f"/models/{name}/check"
    for response, status, words in [
        (server.post(path, json={"l2": -1}), 422, "l2"),
        (server.post(path, json={"lambda": 1}), 422, "lambda: no such field"),
        (server.post(path, json={"include": ["everything"]}), 422, "kfold"),
        (server.post(path, content="{"), 422, "not JSON"),
        (server.post(path), 409, "check.events"),
        (server.get(f"{path}/abc"), 404, "no check 'abc'"),
        (server.post("/models/absent/check"), 404, "no model"),
    ]:
        assert (response.status_code, words in response.json()["detail"]) == (status, True)


def test_after_a_promotion_only_the_new_champion_is_judged(server, name):
    path = trained(server, name, learner="perceptron", challengers={"new": "logistic"})
    server.one(name, "promote", challenger="new")
    server.many(name, "learn", events(300, seed=1))
    report = server.call("POST", path, {"cuts": 2}, params={"wait": "true"})
    assert report["events"] == {"learned": 1300, "kept": 1300, "used": 1300, "scored": 300}
    assert [cut["at"] for cut in report["cuts"]] == [1000, 1150]
    assert report["online"]["log_loss"] < 0.6


def test_the_queue_is_bounded_and_deleting_the_model_empties_it(server, name):
    path = trained(server, name, count=5000)
    server.post(path, json=SLOW)
    checker = checker_of(server)
    waiting = [server.post(path, json={"seed": seed}).json() for seed in range(MAX_QUEUED)]
    assert {check["status"] for check in waiting} == {"queued"}
    assert server.post(path, json={"seed": 0}).json() == waiting[0]
    assert server.post(path, json={"seed": 99}).status_code == 429
    assert server.one(name, "learn", x={"a": 1}, y=1)["status"] == "learned"

    server.call("DELETE", f"/models/{name}")
    eventually(lambda: is_gone(checker))
    server.create(name)
    assert server.get(waiting[0]["url"]).status_code == server.get(path).status_code == 404


def test_a_check_that_runs_out_of_time_says_so(server, name):
    address = server.post(trained(server, name), json=SLOW).json()["url"]
    os.kill(checker_of(server), signal.SIGALRM)
    response = ended(server, address)
    assert (response.status_code, response.json()["status"]) == (500, "failed")
    assert "took over 600 s; ask for fewer" in response.json()["detail"]


def test_checks_come_unasked_end_with_the_server_and_outlast_a_restart(tmp_path):
    with Server("--data", tmp_path) as server:
        path = trained(server, "m", count=1200, check={"events": 800, "every": 1000})
        before = ended(server, path).json()
        assert before["events"]["kept"] == 800
        assert "sklearn" not in Path(f"/proc/{server.process.pid}/maps").read_text()

        server.post(path, json=SLOW)
        checker = checker_of(server)
        eventually(lambda: "sklearn" in Path(f"/proc/{checker}/maps").read_text())
        server.kill()
        eventually(lambda: is_gone(checker), 5)

        after = ended(server.start(), path).json()
        for section in ("events", "online", "batch", "hindsight", "verdict"):
            assert after[section] == before[section]

        server.post(path, json=SLOW)
        checker = checker_of(server)
        assert server.stop() == 0
        assert is_gone(checker)
        assert "Traceback" not in server.output()
