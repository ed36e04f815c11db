"""Reads the table in a second process, so that it neither waits for the model nor holds it up."""

import contextlib
import multiprocessing
import pickle
import signal
import socket
import sys
from collections.abc import Iterator
from typing import Any

from service.errors import Refusal
from service.replay.job import Job


@contextlib.contextmanager
def batches_ahead(job: Job) -> Iterator[Iterator[Any]]:
    """What `pieces.batches_of` yields. The work starts at once, and stays one piece ahead."""
    near, far = socket.socketpair()
    process = multiprocessing.get_context("fork").Process(target=_send, args=(job, near, far))
    with far:
        process.start()
    try:
        with near:
            yield _received(near)
    finally:
        process.kill()
        process.join()


def _received(near: socket.socket) -> Iterator[Any]:
    with near.makefile("rb") as file:
        while True:
            try:
                item = pickle.load(file)
            except (EOFError, pickle.UnpicklingError):
                raise Refusal("the process that was reading the file ended early") from None
            if item is None:
                return
            if isinstance(item, Refusal):
                raise item
            yield item


class _WithoutPandas:
    """pyarrow imports pandas if it can, which takes longer than reading many a table does."""

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name, name=name)


def _send(job: Job, near: socket.socket, far: socket.socket) -> None:
    near.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdin = open(0, closefd=False)  # noqa: SIM115  multiprocessing has put /dev/null there.
    sys.meta_path.insert(0, _WithoutPandas())
    from service.replay.pieces import batches_of

    def send(item: object) -> None:
        far.sendall(pickle.dumps(item, pickle.HIGHEST_PROTOCOL))

    with contextlib.suppress(ConnectionError):
        try:
            for item in batches_of(job):
                send(item)
        except Refusal as refusal:
            send(refusal)
        send(None)
