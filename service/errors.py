"""Reasons to say no. Each message names the cause and the remedy; the status is HTTP's."""

from collections.abc import Sequence
from typing import Any


class Refusal(Exception):
    status = 400


class Unauthorized(Refusal):
    status = 401


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    status = 404


class Conflict(Refusal):
    status = 409


class TooLarge(Refusal):
    status = 413


class Unsupported(Refusal):
    status = 415


class Invalid(Refusal):
    status = 422


class Overloaded(Refusal):
    status = 429


class Unavailable(Refusal):
    status = 503


_REWORDED = {
    "extra_forbidden": "no such field; see /docs for the ones there are",
    "union_tag_invalid": "there is no kind {tag!r:.100}; use one of {expected_tags}",
    "union_tag_not_found": 'the kind is missing; add one, such as "kind": "logistic"',
}


def described(errors: Sequence[Any]) -> str:
    """pydantic's errors as one line, each led by its field."""
    causes = [error for error in errors if error["type"] != "default_factory_not_called"]
    return "; ".join(map(_line, causes[:10]))


def _line(error: Any) -> str:
    kind, steps = error["type"], list(map(str, error["loc"]))
    if kind == "json_invalid":
        return f"the body is not JSON: {error['ctx']['error']} at character {steps[-1]}"
    if steps == ["body"] and kind != "value_error":
        return "the body must be a JSON object; see /docs for its fields"
    message: str = error["msg"].removeprefix("Value error, ")
    if kind in _REWORDED:
        message = _REWORDED[kind].format_map(error.get("ctx", {}))
    field = ".".join(steps[1:] if steps[:1] in (["body"], ["query"], ["path"]) else steps)
    return f"{field}: {message}" if field else message
