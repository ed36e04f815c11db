"""Real server processes for tests and benchmarks, on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx

ROOT = Path(__file__).parents[1]
NDJSON = {"content-type": "application/x-ndjson"}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def ndjson(events):
    return "\n".join(map(json.dumps, events)).encode()


def eventually(check, seconds=30):
    """Poll until `check` gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.02)
    return result


class Server(httpx.Client):
    """`headrace serve` with these arguments, and a client for it. It can be started again."""

    def __init__(self, *arguments, env=None, preexec_fn=None):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.command = [sys.executable, "-m", "service", "serve", "--port", str(self.port)]
        self.command += map(str, arguments)
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("HEADRACE_")}
        self.env |= env or {}
        self.preexec_fn = preexec_fn
        self.process = None
        self._output = tempfile.TemporaryFile("a+")  # noqa: SIM115
        token = self.env.get("HEADRACE_TOKEN")
        headers = {"authorization": f"Bearer {token}"} if token else {}
        super().__init__(base_url=self.url, headers=headers, timeout=120, trust_env=False)

    def __enter__(self):
        return self.start()

    def __exit__(self, kind, error, traceback):
        if error and self.process and self.process.poll() is not None:
            error.add_note(f"The server had ended with {self.process.returncode}:\n{self.output()}")
        self.kill()
        self.close()
        self._output.close()

    def launch(self):
        self.process = subprocess.Popen(
            self.command,
            cwd=ROOT,
            env=self.env,
            stdout=self._output,
            stderr=self._output,
            preexec_fn=self.preexec_fn,
        )
        return self

    def start(self):
        self.launch()
        eventually(self.is_ready, seconds=550)
        return self

    def is_ready(self):
        assert self.process.poll() is None, self.output()
        try:
            return self.get("/readyz").status_code == 200
        except httpx.TransportError:
            return False

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(60)

    def output(self):
        self._output.seek(0)
        return self._output.read()

    def call(self, method, path, body=None, **options):
        """The JSON reply of a request that must succeed."""
        response = self.request(method, path, json=body, **options)
        assert response.is_success, (response.status_code, response.text)
        return response.json() if response.content else None

    def create(self, name, task="binary", **spec):
        return self.call("PUT", f"/models/{name}", {"task": task, **spec})

    def one(self, name, route, **body):
        return self.call("POST", f"/models/{name}/{route}", body)

    def many(self, name, verb, events, **query):
        path = f"/models/{name}/{verb}"
        return self.call("POST", path, content=ndjson(events), headers=NDJSON, params=query)

    def show(self, name, route="metrics", **query):
        return self.call("GET", f"/models/{name}/{route}", params=query)
