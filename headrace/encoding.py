"""Python values as JSON, numpy's and pandas' among them, without importing either."""

import json
import os
import re
from datetime import date, time
from typing import Any

import msgspec

_is_name = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]*").fullmatch


def _as_builtin(value: Any) -> Any:
    kind = type(value).__name__
    if kind in ("NAType", "NaTType"):
        return None
    if kind == "datetime64":
        return str(value) if value == value else None
    if isinstance(value, date | time):
        return value.isoformat()
    if hasattr(value, "items"):
        return dict(value.items())
    if hasattr(value, "tolist") and kind != "longdouble":
        return value.tolist()
    if isinstance(value, str):
        return str.__str__(value)
    if hasattr(value, "__float__"):
        return float(value)
    raise TypeError(f"a {kind} cannot be sent; make it a number, a string, a list or a dict")


_encoder = msgspec.json.Encoder(enc_hook=_as_builtin, decimal_format="number")


def encode(value: Any) -> bytes:
    """NaN becomes null. Infinity is kept, so that the server refuses it rather than misses it."""
    text = _encoder.encode(value)
    if b"null" in text:
        exact = json.dumps(msgspec.to_builtins(value, enc_hook=_as_builtin, str_keys=True))
        if "Infinity" in exact:
            return exact.encode()
    return text


def event(**keys: Any) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value is not None}


def new_id() -> str:
    return os.urandom(12).hex()


def checked_name(name: str) -> str:
    """A name goes into paths and keys, where anything else could address something else."""
    if not _is_name(name):
        raise ValueError(f"{name!r} is not a name: use letters, digits, and then also _ . or -")
    return name
