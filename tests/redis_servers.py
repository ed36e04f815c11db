"""Real Redis processes for tests and benchmarks, on loopback.

REDIS_SERVER names another program, such as valkey-server.
"""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from tests.servers import eventually, free_port

DURABLE = "--appendonly", "yes", "--appendfsync", "always"


def events_key(name):
    return f"headrace:{{{name}}}:events"


def predictions_key(name):
    return f"headrace:{{{name}}}:predictions"


class RedisServer(redis.Redis):
    """`redis-server` with these arguments, and a client for it that never sends a command twice."""

    def __init__(self, *arguments, config="", **login):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.folder = Path(tempfile.mkdtemp(prefix="headrace-redis-"))
        (self.folder / "redis.conf").write_text(config)
        program = shutil.which(os.environ.get("REDIS_SERVER", "redis-server"))
        assert program, "redis-server is not on PATH; `make test` installs it"
        self.program = [program, "redis.conf", "--bind", "127.0.0.1", "--port", str(self.port)]
        self.program += ["--save", "", "--logfile", "log", *map(str, arguments)]
        self.process = None
        super().__init__("127.0.0.1", self.port, retry=Retry(NoBackoff(), 0), protocol=2, **login)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()
        self.close()
        shutil.rmtree(self.folder)

    def start(self):
        self.process = subprocess.Popen(self.program, cwd=self.folder)
        eventually(self.is_up)
        return self

    def is_up(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        try:
            return self.ping()
        except redis.ConnectionError:
            return False

    def kill(self):
        self.process.kill()
        self.process.wait()


@contextlib.contextmanager
def sentinel_group():
    """A primary, its replica, and a Sentinel that knows both by the name `main`."""
    with (
        RedisServer("--repl-diskless-sync-delay", 0) as primary,
        RedisServer("--replicaof", "127.0.0.1", primary.port) as replica,
    ):
        eventually(lambda: replica.info("replication")["master_link_status"] == "up")
        config = (
            f"sentinel monitor main 127.0.0.1 {primary.port} 1\n"
            "sentinel down-after-milliseconds main 1000\n"
            "sentinel failover-timeout main 3000\n"
        )
        with RedisServer("--sentinel", config=config) as sentinel:
            eventually(
                lambda: (
                    [r["master-link-status"] for r in sentinel.sentinel_slaves("main")] == ["ok"]
                )
            )
            yield primary, replica, sentinel


@contextlib.contextmanager
def cluster(size=3):
    """Primaries that share the slots evenly."""
    with contextlib.ExitStack() as stack:
        buses = [free_port() for _ in range(size)]
        nodes = [
            stack.enter_context(RedisServer("--cluster-enabled", "yes", "--cluster-port", bus))
            for bus in buses
        ]
        for i, node in enumerate(nodes):
            slots = 16384 * i // size, 16384 * (i + 1) // size - 1
            node.execute_command("CLUSTER", "ADDSLOTSRANGE", *slots)
            node.execute_command("CLUSTER", "SET-CONFIG-EPOCH", i + 1)
        for node in nodes[1:]:
            node.execute_command("CLUSTER", "MEET", "127.0.0.1", nodes[0].port, buses[0])
        eventually(lambda: all(b"state:ok" in n.execute_command("CLUSTER", "INFO") for n in nodes))
        yield nodes
