"""Starts a server, and stops it cleanly."""

import asyncio
import gc
import logging
import signal
import socket
import sys
from collections.abc import Callable

import uvicorn

from service.catalog import Catalog
from service.errors import Unavailable
from service.http.app import create_app
from service.http.express import Express
from service.settings import Settings
from service.stores.base import Store
from service.stores.sqlite import SqliteStore
from service.warmup import warm_up

logger = logging.getLogger("headrace")

_DRAIN_SECONDS = 30


def serve(settings: Settings, on_start: Callable[[str], None] = lambda url: None) -> None:
    """Serve until SIGTERM or Ctrl-C; then answer the requests under way, and save every model."""
    catalog = Catalog(_open(settings), settings.snapshot_bytes, settings.secret, settings.models)
    listener = _bind(settings.host, settings.port)
    warm_up()
    _tune_interpreter()
    config = uvicorn.Config(
        create_app(settings, catalog),
        loop="uvloop",
        http=Express,
        ws="none",
        lifespan="on",
        log_config=None,
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=75,
        callback_notify=_collect_young,
        timeout_notify=0,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
    )
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    url = f"http://{host}:{listener.getsockname()[1]}"
    logger.info("serving on %s", url)
    on_start(url)
    # uvicorn raises the signal again once it has drained, and that is a clean end.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit(0))
    uvicorn.Server(config).run([listener])


def _open(settings: Settings) -> Store:
    if not settings.redis:
        return SqliteStore(settings.data)
    from service.stores.redis.store import RedisStore

    store = RedisStore(settings.redis)
    asyncio.run(store.vet())
    return store


def _bind(host: str, port: int) -> socket.socket:
    """Claim the port now, so that a mistake shows at once. It is listened on when all is set."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        raise Unavailable(
            f"cannot listen on {host}:{port} ({error}); choose another --port"
        ) from None
    return listener


async def _collect_young() -> None:
    """Once a second. Left to pile up, pages of ids make one collection take a tenth of a second."""
    gc.collect(1)


def _tune_interpreter() -> None:
    # A full collection would walk a million remembered ids, and requests make few cycles.
    gc.freeze()
    gc.set_threshold(20_000, 20, 100)
    # The store's thread needs the interpreter only for moments, but must not wait long for it.
    sys.setswitchinterval(0.0005)
