"""Every door and shape beside its peers, in one run. Nothing else should be running.

python -m benchmarks [--only TEXT] [--repeats 3]
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.doors import Doors
from benchmarks.in_process import library_rows
from benchmarks.redis_stream import stream_rows
from benchmarks.shapes import MILLION, NESTED, OTHERS, USUAL
from benchmarks.table import Table
from tests.redis_servers import DURABLE, RedisServer
from tests.servers import Server


def main_doors(doors: Doors) -> None:
    for connections in (64, 1):
        doors.single("learn", USUAL, connections)
        doors.single("predict", USUAL, connections)
    doors.predict_then_label()
    doors.bulk("NDJSON", USUAL)
    doors.bulk("Arrow", USUAL)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="measure the rows that have this text")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    peer = Server()
    peer.command = [sys.executable, "-m", "benchmarks.river_peer", str(peer.port)]
    with tempfile.TemporaryDirectory() as folder, peer:
        with Server("--data", folder) as ours:
            table = Table(options.repeats, options.only)
            doors = Doors(table, ours, peer, "SQLite", Path(folder))
            library_rows(table, USUAL)
            main_doors(doors)
            doors.client()
            doors.single("learn", USUAL, 64, "auto")
            doors.single("predict", USUAL, 64, "auto")
            doors.bulk("NDJSON", USUAL, "auto")
            for shape in (*OTHERS, MILLION):
                library_rows(table, shape)
                doors.single("learn", shape, 64)
                doors.bulk("NDJSON", shape)
                if shape is not NESTED:  # Keys that change are not a table.
                    doors.bulk("Arrow", shape)
            doors.single("learn", USUAL, 64, models=1000)
            doors.single("predict", USUAL, 64, models=1000)
        with RedisServer(*DURABLE) as redis, Server("--redis", redis.url) as ours:
            main_doors(Doors(table, ours, peer, "Redis", Path(folder)))
            stream_rows(table, redis, ours)


main()
