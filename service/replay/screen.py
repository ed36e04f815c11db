"""What a replay shows: the reader's choices, its progress, and the results as tables."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn
from rich.table import Table

from service.replay.job import Reading

Report = dict[str, Any]

_METRICS = {
    "accuracy": "accuracy",
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "auc": "AUC",
    "log_loss": "log loss",
    "mae": "MAE",
    "rmse": "RMSE",
    "r2": "R2",
}
_CONTENDERS = {
    "online": "online, as it ran",
    "frozen": "online, frozen at cuts",
    "batch": "batch counterpart",
    "ceiling": "boosted trees",
}


class Screen:
    """With `tables` off, standard output is left free for JSON."""

    def __init__(self, tables: bool) -> None:
        # Names and cells come from the file, so nothing is read as markup.
        self._out, self._err = (
            Console(stderr=stderr, markup=False, emoji=False, highlight=False)
            for stderr in (not tables, True)
        )
        self._tables, self._noted = tables, 0

    def note(self, notes: list[str]) -> None:
        """Print those that are new."""
        for note in notes[self._noted :]:
            self._noted += 1
            self._out.print(note, style="dim", soft_wrap=True)

    def warn(self, warning: str) -> None:
        self._err.print(f"Warning: {warning}", style="yellow", soft_wrap=True)

    @contextmanager
    def progress(self) -> Iterator[Callable[[Reading, int], None]]:
        """Gives a function to call with the reading and the rows so far."""
        columns = BarColumn(), TaskProgressColumn(), "{task.description}", TimeRemainingColumn()
        with Progress(
            *columns,
            console=self._err,
            transient=True,
            disable=not self._err.is_terminal,
            redirect_stdout=self._out.is_terminal,
        ) as bar:
            task = bar.add_task("", total=None)
            yield lambda reading, rows: bar.update(
                task,
                total=reading.total_bytes,
                completed=reading.bytes_read,
                description=_rows(rows),
            )

    def waiting(self, what: str) -> AbstractContextManager[Any]:
        return self._err.status(what)

    def learned(self, report: Report) -> None:
        self._say(f"\nLearned {_rows(report['events'])} with {report['learner']}.", "bold")
        unread = report["without_target"] + report["malformed"]
        for count, which in (
            (report["duplicates"], "that the model already had"),
            (report["without_target"], "without a target"),
            (report["malformed"], "that could not be read"),
            (report["rejected"] - unread, "that the model rejected"),
        ):
            if count:
                self._say(f"Left out {_rows(count)} {which}.")
        for example in report["examples"]:
            self._say(f"  {example}", "dim")
        metrics = report["metrics"]
        if self._tables:
            self._say("\nEach row was predicted before it was learned:")
            baselines = {name: scores["lifetime"] for name, scores in metrics["baselines"].items()}
            ours = {"model, all rows": metrics["lifetime"], "model, latest rows": metrics["window"]}
            self._table(ours | _as_baselines(baselines))
        for warning in report["warnings"]:
            self.warn(warning)

    def checked(self, check: Report) -> None:
        if self._tables and check["online"]:
            self._say(f"\nBatch check, on the same {check['events']['scored']:,} later rows:")
            rows = {label: check[key] for key, label in _CONTENDERS.items() if check[key]}
            self._table(rows | _as_baselines(check["baselines"]))
        self._say(f"\n{check['verdict']}", "bold")

    def _say(self, text: str, style: str | None = None) -> None:
        self._out.print(text, style=style, soft_wrap=True)

    def _table(self, rows: dict[str, Report]) -> None:
        keys = [key for key in _METRICS if any(row.get(key) is not None for row in rows.values())]
        table = Table(
            "", box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, 1), pad_edge=False
        )
        for key in keys:
            table.add_column(_METRICS[key], justify="right", no_wrap=True)
        for label, row in rows.items():
            table.add_row(label, *(_figure(row.get(key)) for key in keys))
        self._out.print(table)


def _as_baselines(baselines: dict[str, Report]) -> dict[str, Report]:
    return {f"baseline: {name.replace('_', ' ')}": scores for name, scores in baselines.items()}


def _rows(count: int) -> str:
    return f"{count:,} row{'s' * (count != 1)}"


def _figure(value: float | None) -> str:
    if value is None:
        return "-"
    if value == 0 or 0.001 <= abs(value) < 100:
        return f"{value:.4f}"
    return f"{value:,.2f}" if 100 <= abs(value) < 1e9 else f"{value:.2e}"
