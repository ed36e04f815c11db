"""A closed-loop HTTP load on loopback, light enough to leave the server a core of its own."""

import asyncio
import json
import time
from collections.abc import Iterator
from dataclasses import dataclass

import httptools
import numpy as np
import uvloop


def request(path: str, event: dict) -> bytes:
    body = json.dumps(event).encode()
    head = f"POST {path} HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\n"
    return b"%bcontent-length: %d\r\n\r\n%b" % (head.encode(), len(body), body)


@dataclass
class Load:
    rate: float
    """Requests a second."""
    p50: float
    p99: float
    worst: float


class _Connection(asyncio.Protocol):
    def __init__(self, requests: Iterator[bytes], until: float, latencies: list[float]) -> None:
        self.requests, self.until, self.latencies = requests, until, latencies
        self.replies = 0
        self.parser = httptools.HttpResponseParser(self)
        self.done = asyncio.get_running_loop().create_future()

    def connection_made(self, transport) -> None:
        self.transport = transport
        self.send()

    def send(self) -> None:
        message = next(self.requests, None)
        self.sent_at = time.perf_counter()
        if message and self.sent_at < self.until:
            self.transport.write(message)
        else:
            self.done.set_result(None)
            self.transport.close()

    def data_received(self, data: bytes) -> None:
        self.parser.feed_data(data)

    def on_message_complete(self) -> None:
        if self.parser.get_status_code() != 200:
            self.done.set_exception(RuntimeError(f"status {self.parser.get_status_code()}"))
            return
        if self.replies:  # The first also waited for the server to accept the connection.
            self.latencies.append(time.perf_counter() - self.sent_at)
        self.replies += 1
        self.send()

    def connection_lost(self, error) -> None:
        if not self.done.done():
            self.done.set_exception(ConnectionError("the server closed a connection"))


def run(port: int, scripts: list[Iterator[bytes]], seconds: float) -> Load:
    """One connection for each script, sending its next request when the last is answered."""

    async def main() -> Load:
        loop, latencies, started = asyncio.get_running_loop(), [], time.perf_counter()
        connections = [_Connection(script, started + seconds, latencies) for script in scripts]
        for connection in connections:
            await loop.create_connection(lambda c=connection: c, "127.0.0.1", port)
        await asyncio.gather(*(connection.done for connection in connections))
        rate = sum(c.replies for c in connections) / (time.perf_counter() - started)
        return Load(rate, *np.quantile(latencies, [0.5, 0.99, 1]))

    return uvloop.run(main())
