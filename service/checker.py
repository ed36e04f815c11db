"""The process that runs one batch check, and the server's handle on it.

The server writes a pickled `Dossier` to its standard input, and reads the report, as JSON, from
its standard output. The input stays open, so that its end tells the process that the server died.
"""

import contextlib
import os
import pickle
import resource
import signal
import subprocess
import sys
import threading
from dataclasses import dataclass
from typing import Any, Self

import msgspec
import numpy as np

import learners.check
from learners.check import CheckOptions, Subject
from learners.compiled import Matrix, Saved
from learners.features.vocabulary import Vocabulary
from learners.labels import Label, Labels
from service.model.model import Model
from service.model.recent import Events, joined
from service.spec import ModelSpec

MAX_SECONDS = 600
MAX_BYTES = 4 << 30
_NICENESS = 5
"""Behind the server, but not so far that a check never ends on a busy machine."""
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
_OUT_OF_MEMORY = 3
_REMEDY = 'ask for fewer "events" or "cuts", or "include" less'
_FAILURES = {
    -signal.SIGALRM: f"the check took over {MAX_SECONDS} s; {_REMEDY}",
    -signal.SIGKILL: f"the check was killed, perhaps for want of memory; {_REMEDY}",
    _OUT_OF_MEMORY: f"the check needed over {MAX_BYTES >> 30} GiB; {_REMEDY}",
}


class CheckFailed(Exception):
    pass


@dataclass
class Dossier:
    """What a check needs of a model. It shares nothing with the model that can change."""

    spec: ModelSpec
    classes: list[Label]
    vocabulary: Saved
    pieces: list[Events]
    learned: int
    as_champion: int
    """The events learned since the last promotion or rollback."""
    coefficients: Matrix | None
    options: CheckOptions

    @classmethod
    def of(cls, model: Model, options: CheckOptions) -> Self:
        learned, changes = model.scores.events, model.controls.changes
        return cls(
            model.spec,
            model.labels.classes[:],
            model.vocabulary.save(),
            model.recent.pieces(),
            learned,
            learned - (changes[-1]["events"] if changes else 0),
            model.lineup.champion.pipeline.learner.coefficients(),
            options,
        )

    def subject(self) -> Subject:
        spec, events = self.spec, joined(self.pieces)
        labels = Labels(spec.task, spec.classes)
        labels.encode_all(self.classes)
        vocabulary = Vocabulary.empty(spec.max_names).load(self.vocabulary)
        # What an earlier champion served says nothing of this one.
        events.outputs[: max(len(events.labels) - self.as_champion, 0)] = np.nan
        kept = events.rows, events.labels, events.weights, events.outputs
        whole = Subject(
            spec, spec.learner, vocabulary, labels, *kept, self.learned, self.coefficients
        )
        return whole.latest(spec.check.events)


class Checker:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._killed = False

    def run(self, dossier: Dossier) -> dict[str, Any]:
        """Blocks, so call it in a thread. The event loop's own subprocesses would stall it."""
        environment = {k: v for k, v in os.environ.items() if not k.startswith("HEADRACE_")}
        environment |= {**_ONE_THREAD, "PYTHONPATH": os.pathsep.join(sys.path)}
        command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
        process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, env=environment, process_group=0
        )
        self._process, report = process, b""
        with contextlib.suppress(BrokenPipeError, ProcessLookupError), process:
            assert process.stdin and process.stdout
            if self._killed:
                process.kill()
            priority = os.getpriority(os.PRIO_PROCESS, 0) + _NICENESS
            os.setpriority(os.PRIO_PROCESS, process.pid, priority)
            pickle.dump(dossier, process.stdin, pickle.HIGHEST_PROTOCOL)
            process.stdin.flush()
            report = process.stdout.read()
        if status := process.wait():
            unknown = f"the check failed with status {status}; the server's log has the cause"
            raise CheckFailed(_FAILURES.get(status, unknown))
        return msgspec.json.decode(report, type=dict[str, Any])

    def kill(self) -> None:
        self._killed = True
        if self._process:
            self._process.kill()


def main() -> None:
    signal.alarm(MAX_SECONDS)
    with contextlib.suppress(ValueError):  # A lower limit is already set.
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_BYTES, MAX_BYTES))
    dossier = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_end_with_server, daemon=True).start()
    try:
        subject, options = dossier.subject(), dossier.options
        del dossier
        report = learners.check.check(subject, options)
    except MemoryError:
        os._exit(_OUT_OF_MEMORY)
    sys.stdout.buffer.write(msgspec.json.encode(report))
    sys.stdout.flush()
    # The server closes the input once the output has ended, and that must not count as its death.
    os._exit(0)


def _end_with_server() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    main()
