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


def described(errors: Sequence[Any]) -> str:
    """pydantic's errors as one line, each led by its field."""
    lines = []
    for error in errors[:10]:
        if error["type"] == "default_factory_not_called":
            continue
        field = ".".join(str(step) for step in error["loc"] if step != "body")
        message = error["msg"].removeprefix("Value error, ")
        if error["type"] == "json_invalid":
            field, message = "the body is not JSON", f"{error['ctx']['error']} at byte {field}"
        elif tuple(error["loc"]) == ("body",) and error["type"] != "value_error":
            message = "the body must be a JSON object; see /docs for its fields"
        elif error["type"] == "extra_forbidden":
            message = "no such field; see /docs for the ones there are"
        lines.append(f"{field}: {message}" if field else message)
    return "; ".join(lines)
