"""Sentinel, Cluster, passwords and TLS, and servers that must be refused."""

import subprocess

import pytest
import redis as redis_py

from service.errors import Invalid
from service.stores.redis import address
from tests.redis_servers import RedisServer, cluster, events_key, predictions_key, sentinel_group
from tests.servers import Server, eventually, free_port
from tests.service.model.support import stream
from tests.service.stores.support import (
    PROBE,
    accepts,
    fields,
    gaps,
    produce,
    state,
    unbroken,
    wait_for,
)


def test_a_sentinel_failover_loses_no_write_that_waited_for_a_replica():
    with sentinel_group() as (primary, replica, sentinel):
        url = f"redis+sentinel://127.0.0.1:{free_port()},127.0.0.1:{sentinel.port}/main"
        with Server("--redis", f"{url}?wait_replicas=1") as server:
            events = [event | {"id": i} for i, event in enumerate(stream(300))]
            server.create("m", learner="logistic")
            server.many("m", "learn", events[:100])
            primary.kill()
            eventually(lambda: sentinel.sentinel_master("main")["port"] == replica.port)
            replica.connection_pool.disconnect()
            produce(replica, "m", events[100:200])
            wait_for("m", 200, server)
            assert not accepts(server, "m", **events[200])  # It has no replica now.
            primary.start().replicaof("127.0.0.1", replica.port)
            eventually(lambda: accepts(server, "m", **events[200]))
            server.many("m", "learn", events)
            assert state(server, "m") == unbroken(server, "m", events)
            assert gaps(server, "m") == []


def move_slot(nodes, key):
    slot = nodes[0].execute_command("CLUSTER", "KEYSLOT", key)
    source = nodes[slot * 3 // 16384]
    target = next(node for node in nodes if node is not source)
    source_id, target_id = (node.execute_command("CLUSTER", "MYID") for node in (source, target))
    target.execute_command("CLUSTER", "SETSLOT", slot, "IMPORTING", source_id)
    source.execute_command("CLUSTER", "SETSLOT", slot, "MIGRATING", target_id)
    names = source.execute_command("CLUSTER", "GETKEYSINSLOT", slot, 10)
    source.migrate("127.0.0.1", target.port, names, 0, 10_000)
    for node in (target, *nodes):
        node.execute_command("CLUSTER", "SETSLOT", slot, "NODE", target_id)
    return target


def test_models_spread_over_a_cluster_on_few_connections_and_follow_their_slots():
    names, events = [f"m{i}" for i in range(12)], stream(20)
    with cluster() as nodes, Server("--redis", nodes[0].url) as server:
        with redis_py.RedisCluster("127.0.0.1", nodes[0].port) as producer:
            for name in names:
                server.create(name, learner="logistic")
                for event in [*events[:10], {"x": PROBE, "id": "asked"}]:
                    producer.xadd(events_key(name), fields(event))
            for name in names:
                wait_for(name, 10, server)
                eventually(lambda name=name: producer.xlen(predictions_key(name)) == 1)
        assert all(node.keys("*:events") for node in nodes)
        ours = [c for node in nodes for c in node.client_list() if c["name"] == "headrace"]
        assert len(ours) == 2 * 3 + 1

        produce(move_slot(nodes, events_key("m0")), "m0", events[10:])
        wait_for("m0", 20, server)
        assert state(server, "m0") == unbroken(server, "m0", events)
        assert gaps(server, "m0") == []


def test_tls_and_a_user_without_tracking_work_and_the_password_is_never_shown(tmp_path):
    key, certificate, port = tmp_path / "key", tmp_path / "certificate", free_port()
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test"
    request += " -addext subjectAltName=IP:127.0.0.1"
    command = [*request.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    config = (
        f"tls-port {port}\ntls-cert-file {certificate}\ntls-key-file {key}\ntls-auth-clients no\n"
        "user service on >hush@hush ~headrace:* +@all -@dangerous +info -client|tracking\n"
    )
    url = f"rediss://service:hush%40hush@127.0.0.1:{port}/3?ssl_ca_certs={certificate}"
    with RedisServer(config=config, db=3) as redis, Server(env={"HEADRACE_REDIS": url}) as server:
        server.create("m", learner="logistic")
        produce(redis, "m", stream(10))
        wait_for("m", 10, server)
        assert "refused the user or password" in refusal(url.replace("%40", "-"))
        redis.kill()
        assert "hush" not in server.post("/models/m/learn", json={"x": {}, "y": 1}).text
        eventually(lambda: "is away" in server.output())
        assert "hush" not in server.output()


def refusal(url):
    server = Server("--redis", url).launch()
    try:
        assert server.process.wait(60) == 1
    finally:
        server.kill()
    assert "hush" not in server.output()
    return server.output()


def test_a_redis_that_evicts_is_refused():
    with RedisServer("--maxmemory-policy", "allkeys-lru") as redis:
        assert "set it to noeviction" in refusal(redis.url)


@pytest.mark.parametrize(
    "url",
    [
        "localhost:6379",
        "redis://:hush@host:port",
        "redis://:hush/hush@host",
        "redis://:hush#hush@host",
        "redis://:hush?hush@host",
        "redis://:hush@host/db",
        "redis://:hush@host?decode_responses=true",
        "redis+sentinel://:hush@host",
    ],
)
def test_a_bad_url_is_refused_without_being_repeated(url):
    with pytest.raises(Invalid, match="--redis: ") as refused:
        address.parse(url)
    assert "hush" not in str(refused.value)


def test_sentinels_have_their_own_login():
    parsed = address.parse("redis+sentinel://u:p@a,[::1]:5/main/2?sentinel_password=s")
    assert [(s["host"], s["port"], s["password"], s["db"]) for s in parsed.seeds] == [
        ("a", 26379, "s", 0),
        ("::1", 5, "s", 0),
    ]
    assert (parsed.primary, parsed.options["password"], parsed.options["db"]) == ("main", "p", 2)
