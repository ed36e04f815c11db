"""A generated stream of adverts and clicks, with late labels, drift and a challenger."""

import math
import random
from collections import deque

import httpx

from service.demo.feed import Event, Feed

_HEAD_START = 6_000
"""A challenger gets no verdict before about 4,000 shared events."""
_FIRST_DRIFT = 6_300
_DRIFT_EVERY = 30_000
_EVENTS_A_TICK = 100
_LABEL_DELAY_TICKS = 6
_TICKS_A_BAD_EVENT = 240

_SPEC = {
    "task": "binary",
    "learner": {"kind": "logistic", "optimizer": "sgd", "rate": 0.003},
    "challengers": {"candidate": "auto"},
}
_COUNTRIES = {"FR": 0.6, "DE": -0.5, "US": 0.2, "BR": 0.9, "JP": -1.0}
_OFFERS = {"new": 0.5, "cheap": 0.9, "classic": -0.4, "refurbished": -1.1}
_GOODS = ("running shoes", "rain jacket", "coffee grinder", "desk lamp")


class Clicks(Feed):
    def __init__(self, client: httpx.Client) -> None:
        about = "generated, not real; labels come late, tastes drift, a few events are malformed"
        super().__init__(client, "generated-clicks", about)
        self.example = {"price": 12.5, "country": "FR", "title": "cheap desk lamp", "position": 1}
        self._random = random.Random(0)
        self._made = self._ticks = 0
        self._unsent = deque[list[Event]]()

    def begin(self) -> None:
        self.request("PUT", json=_SPEC)
        self.send("learn", (self._event() for _ in range(_HEAD_START)))
        self.request("POST", "/versions")
        self.request("POST", "/check")

    def tick(self) -> None:
        events = [self._event() for _ in range(_EVENTS_A_TICK)]
        self.send("predict", ({"id": event["id"], "x": event["x"]} for event in events))
        self._unsent.append([{"id": event["id"], "y": event["y"]} for event in events])
        if len(self._unsent) > _LABEL_DELAY_TICKS:
            self.send("label", self._unsent.popleft())
        if self._ticks % _TICKS_A_BAD_EVENT == 0:
            self.send("learn", [{"x": self.example, "y": "maybe"}])
        self._ticks += 1

    def _event(self) -> Event:
        """With each drift a sale begins or ends. In a sale, people go for the dear things."""
        draw = self._random
        self._made += 1
        sale = (self._made - _FIRST_DRIFT) // _DRIFT_EVERY % 2 == 0
        country, offer = draw.choice(list(_COUNTRIES)), draw.choice(list(_OFFERS))
        dearness, position, mobile = draw.gauss(0, 1), draw.randint(1, 8), draw.random() < 0.6
        x = {
            "price": round((20 if sale else 30) * math.exp(0.35 * dearness), 2),
            "country": country,
            "title": f"{offer} {draw.choice(_GOODS)}",
            "position": position,
            "mobile": mobile,
        }
        appeal = _COUNTRIES[country] + _OFFERS[offer] + (0.9 if sale else -1.3) * dearness
        appeal += 3 / position - 0.6 * mobile - 1.4
        return {"id": self._made, "x": x, "y": draw.random() < 1 / (1 + math.exp(-1.6 * appeal))}
