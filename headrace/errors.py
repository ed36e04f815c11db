"""Why a call failed. Where the server gave a reason, that is the message."""

from typing import Any

import msgspec


class HeadraceError(Exception):
    def __init__(
        self, detail: str, status: int | None = None, reply: dict[str, Any] | None = None
    ) -> None:
        super().__init__(detail)
        self.detail = detail
        self.status = status
        """None if no reply came."""
        self.reply = reply or {}


class Invalid(HeadraceError):
    """The event or the spec was refused, and nothing changed."""


class Unauthorized(HeadraceError):
    """The token is missing, or may not do this."""


class NotFound(HeadraceError):
    """There is no such model, challenger or version."""


class Conflict(HeadraceError):
    """The model's present state rules this out."""


class Unavailable(HeadraceError):
    """The server stayed out of reach, overloaded or not ready through every retry."""


class Uncertain(Unavailable):
    """A command that must not be done twice got no clear answer, so it was not sent again."""


_BY_STATUS: dict[int, type[HeadraceError]] = {
    **dict.fromkeys([413, 415, 422], Invalid),
    **dict.fromkeys([401, 403], Unauthorized),
    404: NotFound,
    409: Conflict,
    **dict.fromkeys([408, 429, 502, 503, 504], Unavailable),
}


def of_reply(status: int, body: bytes) -> HeadraceError:
    try:
        reply = msgspec.json.decode(body, type=dict[str, Any])
    except ValueError:  # Such as a proxy's page.
        reply = {}
    detail = reply.get("detail") or f"status {status}: {body[:200].decode(errors='replace')}"
    return _BY_STATUS.get(status, HeadraceError)(str(detail), status, reply)
