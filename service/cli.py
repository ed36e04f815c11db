"""The command line. Each command imports what it needs, so that `--help` is quick."""

import contextlib
import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from service.errors import Refusal
from service.settings import Scope, Settings

app = typer.Typer(
    help="Headrace: models that learn one event at a time.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Port = Annotated[int, typer.Option(envvar="HEADRACE_PORT", min=0, max=65535)]

_TOKENS = {
    "HEADRACE_READ_TOKEN": Scope.READ,
    "HEADRACE_PREDICT_TOKEN": Scope.PREDICT,
    "HEADRACE_WRITE_TOKEN": Scope.WRITE,
    "HEADRACE_TOKEN": Scope.EVERYTHING,
}


@app.callback()
def _set_up_logging() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("headrace").setLevel(logging.INFO)


@app.command()
def serve(
    host: Annotated[str, typer.Option(envvar="HEADRACE_HOST")] = Settings.host,
    port: Port = Settings.port,
    data: Annotated[
        Path, typer.Option(envvar="HEADRACE_DATA", help="The folder that holds the models.")
    ] = Settings.data,
    snapshot_bytes: Annotated[
        int,
        typer.Option(envvar="HEADRACE_SNAPSHOT_BYTES", min=1, help="Log between two snapshots."),
    ] = Settings.snapshot_bytes,
) -> None:
    """Serve models over HTTP.

    Tokens come from HEADRACE_TOKEN (everything), HEADRACE_WRITE_TOKEN, HEADRACE_PREDICT_TOKEN
    and HEADRACE_READ_TOKEN. Any address but loopback needs one.
    HEADRACE_SECRET signs the state of learners hosted from River.
    """
    with _refusals_as_messages():
        settings = Settings(host, port, data, snapshot_bytes, _tokens(), _secret())
        from service import server

        server.serve(settings)


@app.command()
def demo(port: Port = Settings.port) -> None:
    """Serve, and feed the server live streams. Nothing is kept."""
    with _refusals_as_messages():
        from service import demo

        demo.run(port)


@app.command("compile")
def compile_kernels() -> None:
    """Compile the learners now, so that the first server starts at once."""
    from service.warmup import warm_up

    warm_up()


def _tokens() -> dict[str, Scope]:
    tokens: dict[str, Scope] = {}
    for variable, scope in _TOKENS.items():
        if token := os.environ.get(variable, "").strip():
            tokens[token] = tokens.get(token, scope) | scope
    return tokens


def _secret() -> bytes | None:
    return os.fsencode(os.environ.get("HEADRACE_SECRET", "").strip()) or None


@contextlib.contextmanager
def _refusals_as_messages() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        typer.echo(f"headrace: {refusal}", err=True)
        raise typer.Exit(1) from None
