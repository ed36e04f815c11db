"""Every call to the service, written once. `Client` runs these coroutines without a loop."""

import time
from collections.abc import Iterable
from typing import Any, Literal, cast
from urllib.parse import urlencode

from headrace import bulk, errors
from headrace.encoding import checked_name, encode, event, new_id
from headrace.replies import Features, Id, Json, LabelStatus, Learned, Prediction, Receipt
from headrace.session import Session

Task = Literal["binary", "multiclass", "regression"]
Many = Iterable[Any] | Any
"""An iterable of events, or a pandas, polars or Arrow frame."""

_LONG_SECONDS = 600.0


class Calls:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._counts = bulk.Counts()

    async def predict(self, model: str, x: Features, *, id: Id | None = None) -> Prediction:
        """With an id, the prediction is remembered until its label comes."""
        return cast(Prediction, await self._post(model, "predict", event(x=x, id=id)))

    async def learn(
        self, model: str, x: Features, y: Any, *, id: Id | None = None, weight: float | None = None
    ) -> Learned:
        """An event without an id is given one, so that a retry cannot learn it twice."""
        sent = event(x=x, y=y, id=new_id() if id is None else id, weight=weight)
        reply: Learned = await self._post(model, "learn", sent)
        if id is None:
            reply["status"] = "learned"
        return reply

    async def label(self, model: str, id: Id, y: Any) -> LabelStatus:
        """Give the label of the prediction that had this id."""
        return cast(LabelStatus, (await self._post(model, "label", {"id": id, "y": y}))["status"])

    async def learn_many(
        self,
        model: str,
        events: Many,
        y: Any = "y",
        *,
        id: Any = "id",
        weight: Any = None,
        predictions: bool = False,
        producer: str | None = None,
        seq: int = 0,
    ) -> Receipt:
        """Learn `(x, y)` pairs, `{"x", "y", "id", "weight"}` dicts, or the rows of a frame.

        For a frame, `y`, `id` and `weight` name columns, or are the values themselves.
        With a `producer`, events are numbered from `seq`, and the model skips those that it has
        had from that producer: the same call can be made again after a crash.
        """
        source = _source("learn", events, y=y, id=id, weight=weight)
        with self._counts.lend(producer, seq) as count:
            return await self._many(model, "learn", source, count, predictions)

    async def predict_many(self, model: str, events: Many, *, id: Any = "id") -> Receipt:
        """Predict for dicts of features, `(x, id)` pairs, or the rows of a frame."""
        source = _source("predict", events, y=None, id=id, weight=None)
        return await self._many(model, "predict", source, None, True)

    async def label_many(
        self, model: str, labels: Many, y: Any = "y", *, id: Any = "id"
    ) -> Receipt:
        """Give labels as `(id, y)` pairs, `{"id", "y"}` dicts, or the rows of a frame."""
        source = _source("label", labels, y=y, id=id, weight=None)
        return await self._many(model, "label", source, None, False)

    async def create(self, /, model: str, task: Task, **spec: Any) -> Json:
        """Create the model, unless it exists with a spec that agrees."""
        return await self._ask("PUT", _path(model), {"task": task, **spec})

    async def models(self) -> list[Json]:
        return list((await self._ask("GET", "/models"))["models"])

    async def describe(self, model: str) -> Json:
        """The resolved spec, counts and size."""
        return await self._get(model, "")

    async def delete(self, model: str) -> None:
        await self._session.call("DELETE", _path(model))

    async def metrics(self, model: str) -> Json:
        return await self._get(model, "metrics")

    async def history(self, model: str) -> Json:
        return await self._get(model, "history")

    async def curves(self, model: str) -> Json:
        return await self._get(model, "curves")

    async def rejects(self, model: str) -> Json:
        return await self._get(model, "rejects")

    async def drift(self, model: str) -> Json:
        return await self._get(model, "drift")

    async def weights(self, model: str, *, offset: int = 0, limit: int = 1000) -> Json:
        return await self._get(model, "weights?" + urlencode({"offset": offset, "limit": limit}))

    async def queries(self, model: str, *, limit: int = 20) -> list[Json]:
        """The waiting predictions that are most worth labelling."""
        return list((await self._get(model, "queries?" + urlencode({"limit": limit})))["queries"])

    async def explain(self, model: str, x: Features) -> Json:
        return await self._ask("POST", _path(model, "explain"), {"x": x})

    async def check(self, /, model: str, **options: Any) -> Json:
        """Compare the model with its batch counterpart, and wait for the report."""
        path = _path(model, "check?wait=true")
        return await self._ask("POST", path, options, extra_seconds=_LONG_SECONDS)

    async def add_challenger(self, model: str, challenger: str, learner: str | Json) -> Json:
        return await self._ask("PUT", _challenger(model, challenger), learner)

    async def remove_challenger(self, model: str, challenger: str) -> None:
        await self._session.call("DELETE", _challenger(model, challenger))

    async def promote(self, model: str, challenger: str) -> Json:
        return await self._ask(
            "POST", _path(model, "promote"), {"challenger": challenger}, once=True
        )

    async def save_version(self, model: str) -> int:
        return int((await self._ask("POST", _path(model, "versions"), once=True))["version"])

    async def versions(self, model: str) -> list[Json]:
        return list((await self._get(model, "versions"))["versions"])

    async def rollback(self, model: str, version: int) -> Json:
        return await self._ask("POST", _path(model, "rollback"), {"version": version}, once=True)

    async def export_model(self, model: str) -> bytes:
        """The whole model, as the content of one file."""
        return await self._session.call("GET", _path(model, "export"), extra_seconds=_LONG_SECONDS)

    async def import_model(self, model: str, file: bytes) -> Json:
        how = {"media_type": "application/octet-stream", "extra_seconds": _LONG_SECONDS}
        return dict(await self._session.json("PUT", _path(model, "import"), file, once=True, **how))

    async def close(self) -> None:
        await self._session.transport.close()

    async def _post(self, model: str, verb: bulk.Verb, sent: Json) -> Any:
        return await self._session.json("POST", _path(model, verb), encode(sent))

    async def _get(self, model: str, route: str) -> Json:
        return await self._ask("GET", _path(model, route))

    async def _ask(self, method: str, path: str, sent: Any = None, **how: Any) -> Json:
        body = None if sent is None else encode(sent)
        return dict(await self._session.json(method, path, body, **how))

    async def _many(
        self,
        model: str,
        verb: bulk.Verb,
        source: bulk.Source,
        count: bulk.Count | None,
        predictions: bool,
    ) -> Receipt:
        total: Json = {"learned": 0, "duplicates": 0, "rejected": []}
        total |= {"predictions": []} if predictions else {}
        sent, size = 0, bulk.FIRST_CHUNK_EVENTS
        while (chunk := bulk.take(source, size))[1]:
            (body, events), started = chunk, time.monotonic()
            query = {"predictions": predictions, **(vars(count) if count else {})}
            path = _path(model, f"{verb}?{urlencode(query)}")
            try:
                reply = await self._session.json("POST", path, body, media_type=source.media_type)
            except errors.HeadraceError as error:
                if "rejected" not in (reply := error.reply):
                    error.add_note(f"The {sent:,} events before this chunk had been accepted.")
                    raise
            bulk.add_up(total, reply, sent)
            sent += events
            if count:
                count.seq += events
            size = bulk.next_size(events, len(body), time.monotonic() - started)
        if 0 < sent == len(total["rejected"]) + total.get("rejected_unlisted", 0):
            reason = total["rejected"][0]["error"]
            raise errors.Invalid(f"every event was rejected; the first: {reason}", 422, total)
        return cast(Receipt, total)


def _path(model: str, route: str = "") -> str:
    return f"/models/{checked_name(model)}{route and '/'}{route}"


def _challenger(model: str, challenger: str) -> str:
    return _path(model, f"challengers/{checked_name(challenger)}")


def _source(verb: bulk.Verb, events: Many, **keys: Any) -> bulk.Source:
    if bulk.is_frame(events):
        from headrace import frames

        return frames.source_of(verb, events, keys)
    for key, given in keys.items():
        if given is not None and not (isinstance(given, str) and given == key):
            raise ValueError(f"{key} is for frames; give other events as (x, y) pairs, or as dicts")
    return bulk.Lines(verb, events)
