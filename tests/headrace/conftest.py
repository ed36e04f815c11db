import asyncio
import contextlib
import socket
import threading

import pytest

from headrace import AsyncClient, Client


class Awaited:
    """An `AsyncClient` whose calls are each run to their end."""

    def __init__(self, runner, client):
        self._runner, self._client = runner, client

    def __getattr__(self, name):
        return lambda *args, **named: self._runner.run(getattr(self._client, name)(*args, **named))


@pytest.fixture(params=["blocking", "asyncio"])
def connect(request):
    with asyncio.Runner() as runner, contextlib.ExitStack() as clients:

        def connect(url, token="", **options):
            if request.param == "blocking":
                client = Client(url, token, **options)
            else:
                client = Awaited(runner, AsyncClient(url, token, **options))
            clients.callback(client.close)
            return client

        yield connect


class Relay:
    """Passes connections on to a server, but hangs up in place of the next `lose` replies."""

    def __init__(self, port):
        self.lose, self._port = 0, port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                far = socket.create_connection(("127.0.0.1", self._port))
                for ends in ((near, far, False), (far, near, True)):
                    threading.Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(self, source, sink, is_reply):
        with source, contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                if is_reply and self.lose:
                    self.lose -= 1
                    break
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def relay(server):
    with contextlib.closing(Relay(server.port)) as relay:
        yield relay
