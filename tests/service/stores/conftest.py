import signal

import pytest

from tests.redis_servers import DURABLE, RedisServer
from tests.servers import Server, eventually


@pytest.fixture(scope="session")
def redis():
    with RedisServer(*DURABLE) as running:
        yield running


@pytest.fixture(scope="session")
def pair(redis):
    one, other = (Server("--redis", redis.url, "--snapshot-bytes", 100_000) for _ in range(2))
    with one, other:
        yield one, other


@pytest.fixture
def replicas(redis, pair):
    """Two servers on one Redis. A test may stop any of the three."""
    yield pair
    for server in (redis, *pair):
        server.process.send_signal(signal.SIGCONT)
        if server.process.poll() is not None:
            server.start()
    for model in pair[0].call("GET", "/models")["models"]:
        eventually(lambda model=model: pair[0].delete(f"/models/{model['name']}").status_code < 500)
    for server in pair:
        assert "Traceback" not in server.output()
