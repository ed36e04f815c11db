"""Generated streams of each shape that users send. Labels depend on the features."""

import random
from collections.abc import Callable
from dataclasses import dataclass

Event = dict


@dataclass(frozen=True)
class Shape:
    name: str
    make: Callable[[random.Random], Event]
    events: int
    """How many make a measurement."""
    task: str = "binary"
    numeric: bool = False
    """Whether River can take the features as they are."""

    def sample(self, count: int | None = None, seed: int = 0) -> list[Event]:
        rng = random.Random(seed)
        return [self.make(rng) for _ in range(count or self.events)]


def _numbers(count: int, classes: int = 2) -> Callable[[random.Random], Event]:
    names = [f"f{i}" for i in range(count)]

    def make(rng: random.Random) -> Event:
        x = {name: round(rng.gauss(0, 1), 6) for name in names}
        score = x["f0"] - x["f1"] + rng.gauss(0, 0.5)
        return {"x": x, "y": score > 0 if classes == 2 else f"c{int(score * 8) % classes}"}

    return make


def _zipf(rng: random.Random, most: int) -> int:
    return int(most ** rng.random())


def _categories(rng: random.Random) -> Event:
    levels = [_zipf(rng, 100_000) for _ in range(40)]
    x = {f"c{i}": f"v{level * 2654435761 % 2**32:08x}" for i, level in enumerate(levels)}
    return {"x": x, "y": (levels[0] + levels[1]) % 3 == 0}


def _text(rng: random.Random) -> Event:
    words = [_zipf(rng, 30_000) for _ in range(rng.randint(5, 35))]
    return {"x": {"text": " ".join(f"w{word}" for word in words) + "."}, "y": 7 in words}


def _nested(rng: random.Random) -> Event:
    x = {
        "user": {"age": rng.randint(18, 80), "plan": rng.choice(["free", "pro", "team"])},
        "basket": {f"item{_zipf(rng, 2000)}": rng.randint(1, 5) for _ in range(rng.randint(1, 8))},
        "tags": [f"t{_zipf(rng, 200)}" for _ in range(rng.randint(0, 4))],
        "mobile": rng.random() < 0.6,
    }
    if rng.random() < 0.3:
        x["coupon"] = {"percent": rng.choice([5, 10, 20]), "code": f"k{rng.randint(1, 50)}"}
    return {"x": x, "y": x["user"]["age"] + rng.gauss(0, 10) > 45}


def _million(rng: random.Random) -> Event:
    levels = [rng.randrange(100_000) for _ in range(10)]
    return {"x": {f"c{i}": f"v{level}" for i, level in enumerate(levels)}, "y": levels[0] % 2 == 0}


USUAL = Shape("20 numbers", _numbers(20), 40_000, numeric=True)
MILLION = Shape("1,000,000 features", _million, 40_000)
NESTED = Shape("nested, changing keys", _nested, 20_000)
OTHERS = (
    Shape("5 numbers", _numbers(5), 60_000, numeric=True),
    Shape("500 numbers", _numbers(500), 2_000, numeric=True),
    Shape("40 categories", _categories, 15_000),
    Shape("text", _text, 20_000),
    NESTED,
    Shape("40 classes", _numbers(20, 40), 4_000, "multiclass", numeric=True),
)
