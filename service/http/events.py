"""Predict, learn and label: one event, or many."""

import asyncio
import codecs
import functools
import time
from collections import Counter
from typing import Any
from urllib.parse import parse_qsl

import msgspec

from learners.errors import quoted
from service.errors import Invalid
from service.events import entries, ndjson
from service.events.batch import Batch, Verb
from service.events.entries import Entry
from service.model.model import Outcome
from service.model.replies import Result
from service.runner import Reply, Runner

NDJSON = (b"application/x-ndjson", b"application/ndjson", b"application/jsonl")
ARROW = b"application/vnd.apache.arrow.stream"

_MOST_ERRORS_LISTED = 10_000


def predict_at_once(runner: Runner, body: bytes) -> Reply | None:
    """The reply, unless the event has an id and so must be logged."""
    event = ndjson.parse(body.removeprefix(codecs.BOM_UTF8))
    return runner.model.predict(ndjson.features_of(event)) if event.id is None else None


@functools.lru_cache(64)
def holds_many(content_type: bytes) -> bytes | None:
    """The media type, if it is one for many events."""
    media = content_type.partition(b";")[0].strip().lower()
    return media if media in NDJSON or media == ARROW else None


async def one(runner: Runner, verb: Verb, body: bytes, query: bytes) -> Reply:
    if verb == "predict" and (reply := predict_at_once(runner, body)):
        return reply
    if numbering := query and _numbering(_options(query)):
        receipt = _Receipt(replies=True)
        await runner.write(
            entries.events(verb, entries.as_line(single(body)), **numbering), receipt.add
        )
        return completed(runner, verb, body, msgspec.json.decode(receipt.replies[0])[0])
    return completed(runner, verb, body, await runner.send(verb, single(body)))


def single(body: bytes) -> bytes:
    """The body, fit to be one line among others."""
    body = body.removeprefix(codecs.BOM_UTF8)
    if not body or body.isspace() or body.startswith(codecs.BOM_UTF8):
        raise Invalid('the body must be an event, such as {"x": {"price": 3.5}, "y": 1}')
    return body


def completed(runner: Runner, verb: Verb, body: bytes, reply: Reply) -> Reply:
    """What to tell the sender of one event that has been applied."""
    if "error" in reply:
        raise Invalid(reply["error"])
    has_interval = verb == "predict" and runner.model.lineup.champion.pipeline.spec.has_interval
    if has_interval and reply.get("prediction") is not None:
        return runner.model.with_interval(reply, ndjson.features_of(ndjson.parse(single(body))))
    return reply


async def many(
    runner: Runner, verb: Verb, body: bytes, query: bytes, arrow: bool
) -> tuple[int, Any]:
    """The status and the reply."""
    options = _options(query)
    if arrow:
        await asyncio.to_thread(_check_arrow, body)
    entry = entries.events(verb, body, arrow=arrow, **_numbering(options))
    wanted = verb == "predict" or options.get("predictions", "").lower() in ("true", "1")
    receipt = _Receipt(replies=wanted)
    if verb != "predict" or not await _peek(runner, entry, receipt):
        receipt = _Receipt(replies=wanted)
        await runner.write(entry, receipt.add)
    return receipt.reply(verb)


def _check_arrow(body: bytes) -> None:
    from service.events import arrow

    arrow.check(body)


async def _peek(runner: Runner, entry: Entry, receipt: "_Receipt") -> bool:
    """Answer without the log, or give up at the first id."""
    runner.peek_pace.begin()
    started = time.thread_time()
    for batch in entries.content(entry, runner.model.reader, runner.peek_pace.size):
        assert isinstance(batch, Batch)
        if batch.ids.count(None) < len(batch):
            return False
        receipt.add(runner.model.peek(batch))
        runner.peek_pace.measure(len(batch), time.thread_time() - started)
        await runner.peek_pace.rest()
        started = time.thread_time()
    return True


class _Receipt:
    """Sums up a request as its batches are applied."""

    def __init__(self, replies: bool) -> None:
        self._wants_replies = replies
        self.replies: list[bytes] = []
        """A JSON array for each batch."""
        self._statuses = Counter[str]()
        self._rejected: list[dict[str, Any]] = []

    def add(self, result: Outcome) -> None:
        if not isinstance(result, Result) or not len(result.batch):
            return
        plan = result.plan
        self._statuses.update({"learned": len(plan.statuses)} if plan.ready else plan.statuses)
        for i in sorted(plan.errors)[: _MOST_ERRORS_LISTED - len(self._rejected)]:
            self._rejected.append({"line": result.batch.lines[i], "error": plan.errors[i]})
        if self._wants_replies:
            self.replies.append(
                msgspec.json.encode(list(map(result.reply, range(len(result.batch)))))
            )

    def reply(self, verb: Verb) -> tuple[int, Reply]:
        counts = self._statuses
        reply: Reply = {"learned": counts["learned"], "duplicates": counts["duplicate"]}
        late = ("waiting", "held", "expired")
        reply |= {status: counts[status] for status in late if verb == "label" or counts[status]}
        reply["rejected"] = self._rejected
        if counts["rejected"] > len(self._rejected):
            reply["rejected_unlisted"] = counts["rejected"] - len(self._rejected)
        if self._wants_replies:
            joined = b",".join([array[1:-1] for array in self.replies])
            reply["predictions"] = msgspec.Raw(b"[%b]" % joined)
        if counts["rejected"] < counts.total() or not self._rejected:
            return 200, reply
        line, error = self._rejected[0].values()
        return 422, {"detail": f"every line was rejected; line {line}: {error}", **reply}


def _options(query: bytes) -> dict[str, str]:
    options = dict(parse_qsl(query.decode("latin-1"), keep_blank_values=True))
    if unknown := options.keys() - {"predictions", "producer", "seq"}:
        raise Invalid(f"{quoted(min(unknown))}: the query can have predictions, producer and seq")
    return options


def _numbering(options: dict[str, str]) -> dict[str, Any]:
    if "producer" not in options and "seq" not in options:
        return {}
    producer, seq = options.get("producer", ""), options.get("seq", "")
    if not entries.is_numbered(producer.encode(), seq.encode()):
        raise Invalid(entries.NUMBERING)
    return {"producer": producer, "seq": int(seq)}
