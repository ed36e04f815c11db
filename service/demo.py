"""`headrace demo`: a server on a throwaway folder, fed a real stream."""

import json
import tempfile
import threading
import time
from pathlib import Path

import httpx

from service import server
from service.settings import Settings


def run(port: int) -> None:
    with tempfile.TemporaryDirectory(prefix="headrace-demo-") as folder:
        threading.Thread(target=_feed, args=[f"http://127.0.0.1:{port}"], daemon=True).start()
        server.serve(Settings(port=port, data=Path(folder)))


def _feed(url: str) -> None:
    from river import datasets

    with httpx.Client(base_url=url, transport=httpx.HTTPTransport(retries=12)) as client:
        client.put("/models/phishing", json={"task": "binary"}).raise_for_status()
        events = list(datasets.Phishing())
        print(f"Try: curl {url}/models/phishing/predict -d '{json.dumps({'x': events[0][0]})}'")
        for count, (x, y) in enumerate(events, 1):
            client.post("/models/phishing/learn", json={"x": x, "y": y}).raise_for_status()
            if count % 50 == 0:
                accuracy = client.get("/models/phishing/metrics").json()["lifetime"]["accuracy"]
                print(f"{count:5} events, accuracy {accuracy:.3f}", flush=True)
            time.sleep(0.02)
