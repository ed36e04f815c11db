import json
import subprocess
import sys

import pytest

from tests.servers import ROOT, Server

LOGGING = """
import logging, sys
from service import logs
logs.set_up(logs.LogFormat(sys.argv[1]))
log = logging.getLogger("headrace")
log.warning("cannot reach %s", f"redis://ann:{sys.argv[2]}@localhost:6379")
for attempt in (lambda: float(sys.argv[2]), lambda: open("/no/such/folder")):
    try:
        attempt()
    except Exception:
        log.exception("clicks has stopped")
"""


@pytest.mark.parametrize("style", ["text", "json"])
def test_failures_are_logged_without_values_or_passwords(style):
    command = [sys.executable, "-c", LOGGING, style, "s3cret"]
    logged = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stderr
    assert "s3cret" not in logged
    for words in ("redis://localhost:6379", "ValueError", "in <lambda>", "/no/such/folder"):
        assert words in logged


def test_a_servers_json_log_has_no_token_and_no_event(tmp_path):
    env = {"HEADRACE_LOG_FORMAT": "json", "HEADRACE_TOKEN": "t0ken-t0ken"}
    with Server("--data", tmp_path, env=env) as server:
        server.create("m")
        server.post("/models/m/learn", json={"x": {"email": "ann@example.com"}, "y": "perhaps"})
        server.stop()
        logged = server.output()
    lines = list(map(json.loads, logged.splitlines()))
    assert {"level": "info", "message": f"serving on {server.url}"}.items() <= next(
        line for line in lines if "serving" in line["message"]
    ).items()
    assert "t0ken" not in logged
    assert "ann@" not in logged
