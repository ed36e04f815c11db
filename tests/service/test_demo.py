import re
import signal
import subprocess
import sys

import httpx

from tests.servers import ROOT, eventually, free_port


def test_the_demo_shows_late_labels_a_drift_and_a_challenger_and_stops_cleanly(tmp_path):
    def shown():
        metrics = httpx.get(f"{url}/models/generated-clicks/metrics", trust_env=False).json()
        verdict = metrics["challengers"]["candidate"]["comparison"]["verdict"]
        return metrics["alarms"] and metrics["labels"]["delay_seconds"] and verdict == "better"

    port, log = free_port(), tmp_path / "output"
    url = f"http://127.0.0.1:{port}"
    command = [sys.executable, "-m", "service", "demo", "--port", str(port)]
    with log.open("w") as output:
        demo = subprocess.Popen(command, cwd=ROOT, stdout=output, stderr=output)
    try:
        eventually(lambda: demo.poll() or re.search("phishing .* accuracy", log.read_text()), 550)
        curl = re.search(r"curl (\S+) -d '(.*)'", log.read_text())
        assert "prediction" in httpx.post(curl[1], content=curl[2], trust_env=False).json()
        eventually(shown, 120)
        demo.send_signal(signal.SIGINT)
        assert demo.wait(60) == 0
    finally:
        demo.kill()
        demo.wait()
    assert "Traceback" not in log.read_text()
