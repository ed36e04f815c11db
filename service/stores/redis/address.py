"""Reads a Redis URL. No message here repeats it: it may hold a password."""

import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from redis.asyncio.connection import Connection, parse_url

from service.errors import Invalid

Options = dict[str, Any]
"""The arguments of one connection."""

_FORMS = (
    "--redis: write redis://[user:password@]host[:port][/db], rediss:// for TLS, or "
    "redis+sentinel://host[:port],host[:port]/name[/db], with any of @ : / ? # , in a password "
    "percent-encoded"
)
_TLS_OPTIONS = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile", "ssl_check_hostname")
_SENTINEL_OPTIONS = ("sentinel_username", "sentinel_password")


@dataclass(frozen=True)
class Address:
    seeds: list[Options] = field(repr=False)
    """The servers that the URL names."""
    options: Options = field(repr=False)
    """For a server that one of them points to."""
    primary: str | None
    """The name to ask for, if the seeds are Sentinels."""
    copies: int
    """How many of Redis's own replicas must have a write before it is acknowledged."""


def parse(url: str) -> Address:
    try:
        return _parse(url.strip())
    except ValueError:
        raise Invalid(_FORMS) from None


def shown(options: Options) -> str:
    return str(options.get("path") or f"{options['host']}:{options['port']}")


def _parse(url: str) -> Address:
    # Several hosts are not a URL's authority, so they are taken out first.
    match = re.fullmatch(r"(rediss?|unix)(\+sentinel)?://([^/?#]*@)?([^/?#@]*)([^#]*)", url)
    if not match:
        raise ValueError
    scheme, sentinel, login, hosts, rest = match.groups("")
    path, query = urlsplit(rest).path, dict(parse_qsl(urlsplit(rest).query))
    known = ["db", "wait_replicas", *(_TLS_OPTIONS if scheme == "rediss" else ())]
    known += _SENTINEL_OPTIONS if sentinel else ()
    if query.keys() - known:
        raise Invalid(f"--redis: after its ?, this kind of URL can have only {', '.join(known)}")
    copies = int(query.pop("wait_replicas", 0))
    username, password = (query.pop(name, None) for name in _SENTINEL_OPTIONS)
    primary = None
    if sentinel:
        primary, slash, db = path[1:].partition("/")
        path = slash + db
    if primary == "" or copies < 0 or (scheme != "unix" and not re.fullmatch(r"/?\d*", path)):
        raise ValueError

    defaults = {"host": "localhost", "port": 26379 if sentinel else 6379}
    seeds: list[Options] = [
        {"connection_class": Connection}
        | ({} if scheme == "unix" else defaults)
        | dict(parse_url(f"{scheme}://{login}{host}{path}?{urlencode(query)}"))
        for host in hosts.split(",")
    ]
    options = seeds[0]
    if sentinel:
        seeds = [seed | {"username": username, "password": password, "db": 0} for seed in seeds]
    return Address(seeds, options, primary and unquote(primary), copies)
