"""What the demo's streams share."""

from collections.abc import Iterable
from typing import Any

import httpx
import msgspec

TICK_SECONDS = 0.25

Event = dict[str, Any]


class Feed:
    """Makes one model and keeps sending it events."""

    def __init__(self, client: httpx.Client, name: str, about: str) -> None:
        self._client, self.name, self.about = client, name, about

    def begin(self) -> None:
        """Make the model, and give it enough of a past to be worth looking at."""
        raise NotImplementedError

    def tick(self) -> None:
        raise NotImplementedError

    def request(self, method: str, route: str = "", **options: Any) -> Any:
        """A refusal ends nothing: whoever watches the demo is free to delete a model."""
        return self._client.request(method, f"/models/{self.name}{route}", **options).json()

    def send(self, verb: str, events: Iterable[Event]) -> None:
        if lines := msgspec.json.Encoder().encode_lines(events):
            headers = {"content-type": "application/x-ndjson"}
            self.request("POST", f"/{verb}", content=lines, headers=headers)
