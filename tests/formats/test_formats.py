"""What each released format stored opens whole: from SQLite, from Redis, and as an export."""

import json
import shutil
import tarfile
from pathlib import Path

import pytest

from service.snapshots.codec import FORMAT
from tests.formats.record import LABELS, PROBE, SECRET, events, observed
from tests.redis_servers import RedisServer
from tests.servers import Server


@pytest.fixture(params=range(1, FORMAT + 1))
def stored(request, tmp_path):
    with tarfile.open(Path(__file__).with_name(f"format-{request.param}.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def assert_whole(server, stored, prefix=""):
    for task, expected in json.loads((stored / "expected.json").read_text()).items():
        name = prefix + task
        assert observed(server, name) == pytest.approx(expected, rel=1e-4)
        assert server.many(name, "learn", events(task, range(65)))["duplicates"] == 65
        unnamed = [{"x": {}, "y": LABELS[task](0)}] * 61
        assert server.many(name, "learn", unnamed, producer="backfill", seq=0)["learned"] == 1
        assert server.one(name, "label", id="waits", y=LABELS[task](0)) == {"status": "learned"}
        server.one(name, "predict", x=PROBE, id="early")
        assert server.show(name)["events"] == expected["events"] + 3
        server.one(name, "rollback", version=1)


def test_a_sqlite_folder_and_exports(stored):
    with Server("--data", stored / "sqlite", env=SECRET) as server:
        assert_whole(server, stored)
        for file in stored.glob("*.headrace"):
            server.call("PUT", f"/models/copy-{file.stem}/import", content=file.read_bytes())
        assert_whole(server, stored, "copy-")


def test_a_redis_dump(stored):
    redis = RedisServer()
    shutil.copy(stored / "dump.rdb", redis.folder)
    with redis, Server("--redis", redis.url, env=SECRET) as server:
        assert_whole(server, stored)
