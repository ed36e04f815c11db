"""Work out the task and the classes, and spell each label one way."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, groupby

import pyarrow as pa
import pyarrow.compute as pc

from service.tables.base import Options, Report, TableError, Task, quote
from service.tables.cells import MISSING
from service.tables.names import fold, listed

MAX_CLASSES = 1000
MAX_NUMBERED_CLASSES = 10
NUMBER = re.compile(r"[-+]?(?:(?:0|[1-9]\d*)(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?")
TRUTH = dict.fromkeys(["0", "-1", "false", "no"], 0) | dict.fromkeys(["1", "true", "yes"], 1)
POSITIVE = {"1", "true", "yes", "y", "t", "+", "pos", "positive", "up", "是"}


class Target:
    def __init__(
        self, name: str, columns: Iterator[pa.Array], options: Options, report: Report
    ) -> None:
        """`columns` are the targets of the first batches, and are read only as far as needed."""
        self._name = name
        self._spellings: dict[str, str] = {}
        self._options = options
        self.classes = options.classes
        task = options.task
        if self.classes:
            task = task or ("binary" if len(self.classes) == 2 else "multiclass")
            if task == "regression" or (task == "binary" and len(self.classes) != 2):
                raise TableError(f"--classes {listed(self.classes)} do not fit --task {task}.")
        counts = Counter[str]() if self.classes else self._count(columns)
        self.task: Task = task or _task(counts)
        if not self.classes:
            self._check(counts)
            self.classes = self._two_classes(counts) if self.task == "binary" else None
        self._spellings |= {_key(label): label for label in self.classes or ()}
        if self.task == "binary" and self.classes:
            self._accept_other_truths(self.classes)
        report.note(self._describe(counts))

    def convert(self, y: pa.Array) -> pa.Array:
        """Floats for regression, unless a cell is no number; otherwise strings."""
        if pa.types.is_floating(y.type):
            y = pc.if_else(pc.is_nan(y), None, y)
        if self.task == "regression":
            return y if pa.types.is_string(y.type) else y.cast(pa.float64(), safe=False)
        encoded = y.dictionary_encode()
        labels = [self._spell(label) for label in encoded.dictionary.cast(pa.string()).to_pylist()]
        return pa.array(labels, pa.string()).take(encoded.indices)

    def _spell(self, label: str) -> str:
        key = _key(label)
        if key not in self._spellings and len(self._spellings) <= MAX_CLASSES:
            self._spellings[key] = key if NUMBER.fullmatch(key) else label.strip()
        return self._spellings.get(key, label)

    def _count(self, columns: Iterator[pa.Array]) -> Counter[str]:
        """How often each label occurs. Reads on while the rows may be sorted by label."""
        counts = Counter[str]()
        runs: list[str] = []
        for y in columns:
            if pa.types.is_nested(y.type) or pa.types.is_temporal(y.type):
                raise TableError(f"{quote(self._name)} holds {y.type} values. Check --target.")
            labels = y.drop_null().cast(pa.string()).to_pylist()
            keys = {label: _key(self._spell(label)) for label in dict.fromkeys(labels)}
            present = [keys[label] for label in labels if keys[label] not in MISSING]
            counts.update(present)
            runs = [key for key, _ in groupby(chain(runs, present))]
            if len(runs) > len(counts) or len(counts) > MAX_CLASSES:
                break
            if counts and self._options.task in ("multiclass", "regression"):
                break
        return counts

    def _check(self, counts: Counter[str]) -> None:
        name, labels = quote(self._name), listed(self._spelled(counts), 5)
        if not counts:
            raise TableError(f"No row has a value for {name}. Check --target.")
        if self.task == "regression" and not _mostly_numbers(counts):
            raise TableError(f"Regression needs numbers, but {name} has {labels}. Check --task.")
        if self.task == "multiclass" and len(counts) > MAX_CLASSES:
            raise TableError(
                f"{name} has more than {MAX_CLASSES:,} classes: {labels}. Check --target."
            )
        if self.task == "binary" and len(counts) != 2 and not _are_truths(counts):
            raise TableError(
                f"A binary task has two classes, but {name} has {labels}. "
                "Name them with --classes NEGATIVE,POSITIVE, or pass another --task."
            )

    def _two_classes(self, counts: Counter[str]) -> tuple[str, ...]:
        """Negative, then positive: the one that says yes, the larger number, or the rarer."""
        if _are_truths(counts):
            said = {TRUTH[key]: key for key, _ in reversed(counts.most_common())}
            keys = [said.get(0, "false"), said.get(1, "true")]
        elif all(map(NUMBER.fullmatch, counts)):
            keys = sorted(counts, key=float)
        else:
            keys = sorted(counts, key=lambda key: (key in POSITIVE, -counts[key], key))
        return tuple(self._spelled(keys))

    def _accept_other_truths(self, classes: tuple[str, ...]) -> None:
        """If the classes are no and yes, then 0 and false are the first of them too."""
        by_truth = {TRUTH.get(_key(label)): label for label in classes}
        if by_truth.keys() == {0, 1}:
            self._spellings |= {key: by_truth[truth] for key, truth in TRUTH.items()}

    def _spelled(self, keys: Iterable[str]) -> list[str]:
        return [self._spellings.get(key, key) for key in keys]

    def _describe(self, counts: Counter[str]) -> str:
        start = f"The target is {quote(self._name)} and the task is {self.task}"
        if self.task == "binary" and self.classes:
            negative, positive = map(quote, self.classes)
            return f"{start}: {positive} is positive and {negative} is negative."
        if self.task == "multiclass":
            return f"{start}, with classes {listed(self.classes or self._spelled(counts), 10)}."
        return f"{start}."


def _key(label: str) -> str:
    """Equal for labels that are one class: Yes and YES, 1 and 1.0."""
    key = fold(label)
    if NUMBER.fullmatch(key) and float(key).is_integer() and abs(float(key)) < 2**53:
        return str(int(float(key)))
    return key


def _mostly_numbers(counts: Counter[str]) -> bool:
    return sum(n for key, n in counts.items() if NUMBER.fullmatch(key)) > 0.8 * counts.total()


def _are_truths(counts: Counter[str]) -> bool:
    """-1 and 0 are each a way to say no, but a column that has both tells them apart."""
    return counts.keys() <= TRUTH.keys() and not counts.keys() >= {"-1", "0"}


def _task(counts: Counter[str]) -> Task:
    if len(counts) <= 2 or _are_truths(counts):
        return "binary"
    if not _mostly_numbers(counts):
        return "multiclass"
    numbers = sorted(float(key) for key in counts if NUMBER.fullmatch(key))
    few = numbers[-1] - numbers[0] < MAX_NUMBERED_CLASSES and counts.total() >= 2 * len(counts)
    return "multiclass" if few and all(n.is_integer() for n in numbers) else "regression"
