"""The command line. Each command imports what it needs, so that `--help` is quick."""

import contextlib
import gc
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from service import logs
from service.errors import Invalid, Refusal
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
    logs.set_up(logs.LogFormat.TEXT)


@app.command()
def serve(
    host: Annotated[str, typer.Option(envvar="HEADRACE_HOST")] = Settings.host,
    port: Port = Settings.port,
    data: Annotated[
        Path, typer.Option(envvar="HEADRACE_DATA", help="The folder that holds the models.")
    ] = Settings.data,
    redis: Annotated[
        str | None,
        typer.Option(envvar="HEADRACE_REDIS", metavar="URL", help="Keep them in Redis instead."),
    ] = None,
    models: Annotated[
        str,
        typer.Option(
            envvar="HEADRACE_MODELS",
            metavar="PATTERN",
            help="Carry only these, as in 'ads-*,fraud'.",
        ),
    ] = "*",
    snapshot_bytes: Annotated[
        int,
        typer.Option(envvar="HEADRACE_SNAPSHOT_BYTES", min=1, help="Log between two snapshots."),
    ] = Settings.snapshot_bytes,
    log_format: Annotated[
        logs.LogFormat, typer.Option(envvar="HEADRACE_LOG_FORMAT")
    ] = logs.LogFormat.TEXT,
) -> None:
    """Serve models over HTTP.

    Tokens come from HEADRACE_TOKEN (everything), HEADRACE_WRITE_TOKEN, HEADRACE_PREDICT_TOKEN
    and HEADRACE_READ_TOKEN. Any address but loopback needs one.
    HEADRACE_SECRET signs the state of learners hosted from River.
    """
    logs.set_up(log_format)
    with _refusals_as_messages():
        patterns = tuple(pattern.strip() for pattern in models.split(","))
        settings = Settings(host, port, data, snapshot_bytes, _tokens(), _secret(), redis, patterns)
        from service import server

        server.serve(settings)


@app.command()
def demo(port: Port = Settings.port) -> None:
    """Serve, and feed the server live streams. Nothing is kept."""
    with _refusals_as_messages():
        from service import demo

        demo.run(port)


def _reading(*names: str, help: str) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="If the file is read wrongly")


@app.command()
def replay(
    file: Annotated[
        str, typer.Argument(help="CSV, TSV, NDJSON or Parquet, perhaps gzipped; - for stdin.")
    ],
    target: Annotated[str, typer.Option(help="The column to predict: a name, a number or last.")],
    drop: Annotated[
        list[str] | None, typer.Option(help="A column to leave out. Repeat it for more.")
    ] = None,
    learner: Annotated[str | None, typer.Option(help="A kind, or a spec in JSON.")] = None,
    scale: Annotated[
        Literal["robust", "standard", "minmax", "none"] | None,
        typer.Option(help="How numbers are rescaled; robust by default."),
    ] = None,
    delay: Annotated[
        int, typer.Option(min=0, max=10**7, help="Rows predicted before a row's label comes.")
    ] = 0,
    check: Annotated[bool, typer.Option(help="Compare with a batch-trained model.")] = True,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
    url: Annotated[str | None, typer.Option(help="Feed this running service.")] = None,
    model: Annotated[str | None, typer.Option(help="The model there; made if missing.")] = None,
    task: Annotated[
        Literal["binary", "multiclass", "regression"] | None, _reading(help="What to learn.")
    ] = None,
    classes: Annotated[str | None, _reading(help="NEGATIVE,POSITIVE, or every class.")] = None,
    separator: Annotated[str | None, _reading(help="One character, tab or space.")] = None,
    header: Annotated[
        bool | None, _reading("--header/--no-header", help="Whether a row names the columns.")
    ] = None,
    decimal: Annotated[Literal["point", "comma"] | None, _reading(help="The decimal mark.")] = None,
    dates: Annotated[
        Literal["day-first", "month-first"] | None, _reading(help="How to read 1/2/24.")
    ] = None,
    encoding: Annotated[str, _reading(help="Such as cp1252 or utf-16.")] = "utf-8",
) -> None:
    """Stream a table through a model, predicting each row before learning it, and score it."""
    with _refusals_as_messages():
        # Imports and batches make many objects and few cycles, so frequent collections only cost.
        gc.set_threshold(200_000)
        from service.replay.job import Job
        from service.replay.run import replay
        from service.replay.screen import Screen

        named = None if classes is None else tuple(map(str.strip, classes.split(",")))
        options = {"task": task, "classes": named, "separator": separator, "header": header}
        options |= {"decimal": decimal, "dates": dates, "encoding": encoding}
        job = Job(
            file, target, drop or (), options, _learner(learner), scale, delay, check, url, model
        )
        report = replay(job, Screen(tables=not as_json))
        if as_json:
            typer.echo(json.dumps(report))


@app.command("compile")
def compile_kernels() -> None:
    """Compile the learners now, so that the first server starts at once."""
    from service.warmup import warm_up

    warm_up()


def _learner(given: str | None) -> str | dict[str, Any] | None:
    if given is None or not given.lstrip().startswith("{"):
        return given
    try:
        return dict(json.loads(given))
    except ValueError as error:
        raise Invalid(f"--learner is neither a kind nor JSON ({error})") from None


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
