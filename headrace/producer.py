"""Writes a model's events to its Redis stream, and reads its predictions."""

from collections.abc import Iterable, Iterator
from typing import Any, Self

import msgspec

from headrace import bulk
from headrace.encoding import checked_name, encode, event, new_id
from headrace.replies import Features, Id, Json

_RETRIES = 8
_BLOCK_SECONDS = 1.0
"""Well within redis-py's socket timeout."""


class Producer:
    """`redis` is a URL, or a client of your own, such as one for Sentinel or Cluster.

    Every entry has an id or a number, so one that redis-py sends twice is learned once.
    A call returns when Redis has the entry. A bad event shows among the model's rejects.
    """

    def __init__(self, redis: Any, model: str) -> None:
        self._is_own = isinstance(redis, str)
        self._redis = _connected(redis) if self._is_own else redis
        self._events = f"headrace:{{{checked_name(model)}}}:events"
        self._predictions = f"headrace:{{{model}}}:predictions"
        self._counts = bulk.Counts()

    def learn(
        self, x: Features, y: Any, *, id: Id | None = None, weight: float | None = None
    ) -> None:
        self._add(x=x, y=_present(y), id=new_id() if id is None else id, weight=weight)

    def predict(self, x: Features, id: Id) -> None:
        """Ask for a prediction. It comes out of `predictions`, and waits for its label."""
        self._add(x=x, id=id)

    def label(self, id: Id, y: Any) -> None:
        self._add(id=id, y=y)

    def learn_many(
        self, events: Iterable[Any], *, producer: str | None = None, seq: int = 0
    ) -> int:
        """Add `(x, y)` pairs or event dicts, numbered as `Client.learn_many` does; count them."""
        if bulk.is_frame(events):
            raise TypeError("a stream takes no frames; pass (x, y) pairs, or use Client.learn_many")
        source, size = bulk.Lines("learn", events), bulk.FIRST_CHUNK_EVENTS
        with self._counts.lend(producer, seq) as count:
            first = count.seq
            while (chunk := bulk.take(source, size))[1]:
                body, taken = chunk
                self._redis.xadd(self._events, {"batch": body, **vars(count)})
                count.seq += taken
                size = bulk.next_size(taken, len(body), 0.0)
            return count.seq - first

    def predictions(self, after: str = "0", *, idle_seconds: float | None = None) -> Iterator[Json]:
        """Each `{"id", "prediction", "probabilities", "position"}` after a position.

        It ends once none has come for `idle_seconds`, or else never.
        """
        idle = 0.0
        while True:
            wait = _BLOCK_SECONDS if idle_seconds is None else idle_seconds - idle
            if entries := self._redis.xrange(self._predictions, f"({after}", count=1000):
                for position, fields in entries:
                    after = _text(position)
                    yield _prediction(fields) | {"position": after}
                idle = 0.0
            elif wait <= 0:
                return
            else:
                # Only to wait: unlike XRANGE's, XREAD's reply has several shapes.
                wait = min(wait, _BLOCK_SECONDS)
                self._redis.xread({self._predictions: after}, 1, int(wait * 1000) + 1)
                idle += wait

    def close(self) -> None:
        if self._is_own:
            self._redis.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _add(self, id: Id, **keys: Any) -> None:
        fields = {key: encode(value) for key, value in event(**keys).items()}
        self._redis.xadd(self._events, {**fields, "id": _id(id)})


def _present(y: Any) -> Any:
    if encode(y) == b"null":
        raise ValueError("y is missing, and on a stream that would ask for a prediction")
    return y


def _id(id: Any) -> str:
    if not isinstance(plain := msgspec.json.decode(encode(id)), str) and type(plain) is not int:
        raise TypeError(f"an id is a string or an integer, not {id!r}")
    return str(plain)


def _text(value: bytes | str) -> str:
    return value if isinstance(value, str) else value.decode()


def _prediction(fields: dict[Any, Any]) -> Json:
    texts = {_text(key): _text(value) for key, value in fields.items()}
    return {key: text if key == "id" else msgspec.json.decode(text) for key, text in texts.items()}


def _connected(url: str) -> Any:
    from redis import Redis
    from redis.backoff import ExponentialWithJitterBackoff
    from redis.retry import Retry

    return Redis.from_url(url, retry=Retry(ExponentialWithJitterBackoff(2.0, 0.05), _RETRIES))
