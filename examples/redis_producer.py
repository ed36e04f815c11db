"""Feed a demand model through its Redis stream, with generated orders.

export HEADRACE_REDIS=redis://127.0.0.1:6379
headrace serve &
python examples/redis_producer.py
"""

import os
import random
from datetime import datetime, timedelta
from uuid import uuid4

from headrace import Client, Producer


def history(hours):
    for hour in range(hours):
        at, price = datetime(2025, 1, 1) + timedelta(hours=hour), random.uniform(2, 6)
        yield {"at": at, "price": price}, 100 - 10 * price + random.gauss(0, 3)


Client().create("demand", "regression")

with Producer(os.environ["HEADRACE_REDIS"], "demand") as producer:
    # Numbered events are learned once, however often this script is run.
    producer.learn_many(history(5000), producer="backfill-2025")

    order = uuid4().hex
    producer.predict({"at": datetime(2025, 8, 1, 12), "price": 3.0}, id=order)
    answer = next(p for p in producer.predictions(idle_seconds=30) if p["id"] == order)
    print(f"expected demand: {answer['prediction']:.0f}")
    producer.label(order, 71)
