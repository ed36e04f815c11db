"""Click prediction with late labels, on generated traffic.

headrace serve &
python examples/clicks.py
"""

import random
import time
from collections import deque
from uuid import uuid4

from headrace import Client

CLICK_RATES = {"shoes": 0.3, "loans": 0.02, "games": 0.1}

client = Client()
# Only clicks are ever reported. An impression that has none within its wait counts as no click.
client.create("clicks", "binary", labels={"wait_seconds": 2, "default": False})

clicks_on_their_way = deque()
for shown in range(1000):
    impression = uuid4().hex
    x = {"ad": random.choice(list(CLICK_RATES)), "position": random.randint(1, 4)}
    client.predict("clicks", x, id=impression)
    if random.random() < CLICK_RATES[x["ad"]]:
        clicks_on_their_way.append((shown + 20, impression))
    while clicks_on_their_way and clicks_on_their_way[0][0] <= shown:
        client.label("clicks", clicks_on_their_way.popleft()[1], True)
client.label_many("clicks", [(impression, True) for _, impression in clicks_on_their_way])

while (metrics := client.metrics("clicks"))["waiting"]:
    time.sleep(0.2)
print(f"learned {metrics['events']} impressions, AUC {metrics['window']['auc']:.2f}")
for ad in CLICK_RATES:
    chance = client.predict("clicks", {"ad": ad, "position": 1})["probabilities"]["true"]
    print(f"{ad}: {chance:.0%} chance of a click")
