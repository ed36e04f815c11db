"""Feeds a model with XADD: each event is predicted first, and labelled a few seconds later.

The events are River's Phishing data set, over and over. Set HEADRACE_URL, HEADRACE_REDIS and,
if the server has one, HEADRACE_TOKEN.
"""

import contextlib
import itertools
import json
import os
import time
import uuid
from collections import deque

import httpx
import redis
from river import datasets

EVENTS = "headrace:{phishing}:events"
LABEL_DELAY_EVENTS = 100

token = os.environ.get("HEADRACE_TOKEN")
httpx.put(
    f"{os.environ['HEADRACE_URL']}/models/phishing",
    json={"task": "binary"},
    headers={"authorization": f"Bearer {token}"} if token else {},
).raise_for_status()

client = redis.from_url(os.environ["HEADRACE_REDIS"])


def send(**fields: str | int) -> None:
    """Every entry has an id, so sending one twice does no harm."""
    while True:
        with contextlib.suppress(redis.ConnectionError, redis.TimeoutError, redis.OutOfMemoryError):
            client.xadd(EVENTS, fields)
            return
        time.sleep(1)


unlabelled = deque()
for x, y in itertools.cycle(datasets.Phishing()):
    send(id=(id := uuid.uuid4().hex), x=json.dumps(x))
    unlabelled.append({"id": id, "y": int(y)})
    if len(unlabelled) > LABEL_DELAY_EVENTS:
        send(**unlabelled.popleft())
    time.sleep(0.02)
