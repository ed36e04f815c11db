"""Pickled state runs code when it is opened, so it is signed with the server's secret."""

import hmac
import os
import secrets
from pathlib import Path

from learners.contract import Pickled
from service.errors import Invalid

Secret = bytes | None

_PURPOSE = b"headrace pickled state\n"


def required(secret: Secret) -> bytes:
    if not secret:
        raise Invalid(
            "learner: one hosted from River needs a secret to sign its state with; "
            "give every server the same HEADRACE_SECRET, such as one from `openssl rand -hex 32`"
        )
    return secret


def signature(state: bytes, secret: Secret) -> bytes:
    return hmac.digest(required(secret), _PURPOSE + state, "sha256")


def authenticated(state: bytes, signed: bytes, secret: Secret) -> Pickled | None:
    """The only place where stored bytes become `Pickled`."""
    if secret and hmac.compare_digest(signed, signature(state, secret)):
        return Pickled(state)
    return None


def secret_in(path: Path) -> bytes:
    """The secret in this file, which is first made if need be: whole, durable and private."""
    if not path.exists():
        draft = path.with_suffix(".new")
        with open(draft, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            print(secrets.token_hex(32), file=file, flush=True)
            os.fsync(file.fileno())
        draft.replace(path)
        folder = os.open(path.parent, os.O_RDONLY)
        os.fsync(folder)
        os.close(folder)
    return path.read_bytes().strip()
