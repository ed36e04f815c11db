"""How a server is set up."""

import ipaddress
from dataclasses import dataclass, field
from enum import Flag, auto
from pathlib import Path

from service.errors import Invalid


class Scope(Flag):
    """What a token may do."""

    READ = auto()
    PREDICT = auto()
    LEARN = auto()
    MANAGE = auto()
    WRITE = PREDICT | LEARN
    EVERYTHING = READ | WRITE | MANAGE


@dataclass(frozen=True)
class Settings:
    host: str = "127.0.0.1"
    port: int = 8000
    data: Path = Path("headrace-data")
    snapshot_bytes: int = 32 << 20
    tokens: dict[str, Scope] = field(default_factory=dict, repr=False)
    secret: bytes | None = field(default=None, repr=False)
    redis: str | None = field(default=None, repr=False)
    models: tuple[str, ...] = ("*",)

    def __post_init__(self) -> None:
        if not self.tokens and not is_loopback(self.host):
            raise Invalid(
                f"other machines could reach {self.host or 'every address'}, so a token is needed; "
                "set HEADRACE_TOKEN, or serve on 127.0.0.1"
            )


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
