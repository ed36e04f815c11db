"""The examples, and the client's page, run as written."""

import os
import re
import subprocess
import sys

import pytest

from tests.redis_servers import RedisServer
from tests.servers import ROOT, Server, eventually


def run(server, *arguments, **env):
    env |= {"HEADRACE_URL": server.url, "HEADRACE_TOKEN": "", "PYTHONPATH": str(ROOT)}
    command = [sys.executable, *arguments]
    return subprocess.check_output(command, cwd=ROOT, env=os.environ | env, text=True)


def test_clicks_are_learned_from_late_labels(server):
    output = run(server, "examples/clicks.py")
    assert "learned 1000 impressions" in output
    chances = dict(re.findall(r"(\w+): (\d+)%", output))
    assert int(chances["shoes"]) > int(chances["loans"])


def test_a_model_moved_over_from_river_scores_the_same(server):
    river, moved, default = map(float, re.findall(r"0\.\d+", run(server, "examples/from_river.py")))
    assert moved == pytest.approx(river, abs=0.002)
    assert default > 0.85


def test_the_clients_page(server):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/client.md").read_text(), re.DOTALL)
    run(server, "-c", "\n".join(block for block in blocks if "Producer" not in block))
    assert server.show("orders")["events"] == 7


def test_the_redis_producer_learns_its_backfill_once():
    with RedisServer() as redis, Server("--redis", redis.url) as server:
        for _ in range(2):
            output = run(server, "examples/redis_producer.py", HEADRACE_REDIS=redis.url)
            assert int(output.split()[-1]) == pytest.approx(70, abs=6)
        eventually(lambda: server.show("demand")["events"] == 5002)
