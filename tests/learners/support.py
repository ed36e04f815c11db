"""Generated streams, and a model driven the way the service drives one."""

import hashlib

import numpy as np

from learners.features.block import Block, Rows
from learners.features.reader import Reader
from learners.features.vocabulary import Vocabulary
from learners.labels import Labels
from learners.pipeline import LEARN, SERVE, Pipeline, Served, Steps
from learners.spec import LearningSpec

COLOURS = {"red": -1.0, "green": 0.0, "blue": 1.0}


def stream(task, size, seed=0):
    """Events (x, y, weight) of mixed fields, in which names and classes keep appearing."""
    rng = np.random.default_rng(seed)
    events = []
    for i in range(size):
        a, b, noise = rng.normal(size=3).tolist()
        colour = list(COLOURS)[rng.integers(3)]
        x = {"a": a, "size": {"b": 500 + 100 * b}, "colour": colour, "new": bool(rng.integers(2))}
        if i % 3 == 0:
            x[f"extra{rng.integers(1 + i // 20)}"] = rng.normal()
        if i % 4 == 0:
            x["note"] = f"word{rng.integers(1 + i // 10)} and more"
        score = 2 * a - b + COLOURS[colour] + 0.2 * noise
        if task == "multiclass":
            y = "low" if score < 0 else "high" if score < 2 or i < 25 else "top"
            y = f"rare{i}" if i in (40, 41, 70) else y
        else:
            y = score > 0 if task == "binary" else 50 + 10 * score
        events.append((x, y, (1.0, 1.0, 2.0, 0.5)[i % 4]))
    return events


def schedule(size, delay=0):
    """Steps (action, event) in which each label comes `delay` predictions after its own."""
    if not delay:
        return [(SERVE | LEARN, i) for i in range(size)]
    steps = [step for i in range(size + delay) for step in ((SERVE, i), (LEARN, i - delay))]
    return [(action, i) for action, i in steps if 0 <= i < size]


class Model:
    def __init__(self, task, **options):
        self.spec = spec = LearningSpec(task=task, **options)
        self.reader = Reader(spec.features)
        self.labels = Labels(task, spec.classes)
        self.pipeline = Pipeline(spec, spec.learner, Vocabulary.empty(spec.max_names))
        self.served = {}

    def block(self, xs):
        return Block.of([self.reader.read(x) for x in xs])

    def predict(self, xs):
        return self.pipeline.predict(self.block(xs))

    def learn(self, xs, ys, weights=None):
        """The outputs given before each event was learned."""
        labels = np.array(self.labels.encode_all(ys), float)
        weights = np.ones(len(labels)) if weights is None else np.array(weights, float)
        return self.pipeline.learn(self.block(xs), labels, weights, self.labels.outputs)

    def run(self, events, steps):
        """Take the steps as one block, keeping what was served for labels in later blocks."""
        used = sorted({i for _, i in steps})
        labels = [self.labels.encode(events[i][1]) if a & LEARN else 0.0 for a, i in steps]
        block = self.block(events[i][0] for i in used)
        rows = Rows(*self.pipeline.vocabulary.locate(*block, np.ones(len(used), np.uint8)))
        served = Served.blank(len(used), self.labels.outputs, self.pipeline.notes)
        for row, i in enumerate(used):
            if i in self.served:
                outputs, notes = self.served[i]
                served.outputs[row, : len(outputs)] = outputs
                served.notes[row, :, : len(outputs)] = notes
        arrays = Steps(
            np.array([action for action, _ in steps], np.uint8),
            np.searchsorted(used, [i for _, i in steps]),
            np.array(labels),
            np.array([events[i][2] for _, i in steps]),
        )
        self.pipeline.run(rows, arrays, served)
        self.served |= dict(zip(used, zip(*served, strict=True), strict=True))
        return self

    def save(self):
        return {
            "classes": list(self.labels.classes),
            "vocabulary": self.pipeline.vocabulary.save(),
            "pipeline": self.pipeline.save(),
        }

    def load(self, saved):
        self.labels.encode_all(saved["classes"])
        self.pipeline.vocabulary.load(saved["vocabulary"])
        self.pipeline.load(saved["pipeline"], self.labels.outputs)
        return self


def leaves(tree, path=""):
    """Each scalar, bytes or array in saved state, with its path."""
    if isinstance(tree, dict | list | tuple):
        for key, branch in tree.items() if isinstance(tree, dict) else enumerate(tree):
            yield from leaves(branch, f"{path}/{key}")
    else:
        yield path, tree


def fingerprint(tree):
    """A digest of every bit of each leaf, so that a failed comparison names the field."""
    digests = {}
    for path, leaf in leaves(tree):
        if isinstance(leaf, np.ndarray):
            leaf = leaf.shape, leaf.dtype.str, leaf.tobytes()
        digests[path] = hashlib.sha256(repr(leaf).encode()).hexdigest()[:12]
    return digests


def not_finite(tree):
    """The paths at which saved state holds NaN or an infinity."""
    numeric = ((path, leaf) for path, leaf in leaves(tree) if isinstance(leaf, float | np.ndarray))
    return [path for path, leaf in numeric if not np.isfinite(leaf).all()]
