"""Who may ask for what: tokens or, on a server without any, where the request comes from."""

import functools
import hashlib
from urllib.parse import urlsplit

from service.errors import Forbidden, Unauthorized
from service.settings import Scope, is_loopback

Headers = dict[bytes, bytes]

_EVENT_ROUTES = {
    "predict": Scope.PREDICT,
    "explain": Scope.PREDICT | Scope.READ,
    "learn": Scope.LEARN,
    "label": Scope.LEARN,
}
_VARIABLES = {
    Scope.READ: "HEADRACE_READ_TOKEN",
    Scope.PREDICT: "HEADRACE_PREDICT_TOKEN",
    Scope.LEARN: "HEADRACE_WRITE_TOKEN",
    Scope.MANAGE: "HEADRACE_TOKEN",
}


def scope_for(method: str, steps: list[str]) -> Scope | None:
    """The scopes of which a request needs one, from its path's steps. None if it is public."""
    if steps[0] not in ("models", "metrics", "overview"):
        return None
    route = steps[2] if len(steps) > 2 else ""
    if method in ("GET", "HEAD"):
        # An export holds the model's recent events.
        return Scope.MANAGE if route == "export" else Scope.READ
    return _EVENT_ROUTES.get(route, Scope.MANAGE)


class Guard:
    def __init__(self, tokens: dict[str, Scope]) -> None:
        # Looked up by hash, so that the time taken says nothing about a token.
        self._scopes = {_hashed(token.encode()): scope for token, scope in tokens.items()}

    def check(self, headers: Headers, needed: Scope | None) -> None:
        if needed is None:
            return
        if not self._scopes:
            return _check_is_local(headers.get(b"host", b"localhost"), headers.get(b"origin"))
        scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
        granted = self._scopes.get(_hashed(token.strip())) if scheme.lower() == b"bearer" else None
        if granted is None:
            raise Unauthorized("send a valid token in the header Authorization: Bearer TOKEN")
        if not granted.value & needed.value:
            raise Forbidden(f"this token may not do that; use {_VARIABLES[next(iter(needed))]}")


@functools.lru_cache(64)
def _check_is_local(host: bytes, origin: bytes | None) -> None:
    """A page from elsewhere gives itself away by its Origin or, if it rebinds DNS, its Host."""
    try:
        name = urlsplit(f"//{host.decode()}").hostname or ""
    except ValueError:
        name = ""
    if not (is_loopback(name) or name.endswith(".localhost")):
        raise Forbidden("Host: without HEADRACE_TOKEN, this server answers only as localhost")
    if origin is not None and origin.partition(b"://")[2] != host:
        raise Forbidden("Origin: without HEADRACE_TOKEN, pages from elsewhere are refused")


def _hashed(token: bytes) -> bytes:
    return hashlib.blake2s(token).digest()
