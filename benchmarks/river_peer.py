"""River as its users wrap it: in process, and behind FastAPI. It stores nothing.

Run as a module, it serves on the port that it is given.
"""

import re
import sys
from collections import defaultdict

import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel
from river import linear_model, metrics, preprocessing

_find_words = re.compile(r"\w+").findall


class RiverModel:
    """Scaled numbers, other features as indicators, logistic regression and four metrics."""

    def __init__(self, task: str = "binary", numeric: bool = True) -> None:
        self.numeric = numeric
        self.scaler = preprocessing.StandardScaler()
        if task == "binary":
            self.learner = linear_model.LogisticRegression()
            self.on_labels = [metrics.Accuracy(), metrics.F1()]
            self.on_chances = [metrics.LogLoss(), metrics.ROCAUC()]
        else:
            self.learner = linear_model.SoftmaxRegression()
            self.on_labels = [metrics.Accuracy(), metrics.MacroF1()]
            self.on_chances = [metrics.CrossEntropy()]

    def read(self, x: dict) -> tuple[dict, dict]:
        numbers, indicators = {}, {}
        if self.numeric:
            return x, indicators
        _flatten(x, "", numbers, indicators)
        return numbers, indicators

    def predict(self, features: tuple[dict, dict]) -> dict:
        return self.learner.predict_proba_one(self._scaled(*features))

    def learn(self, features: tuple[dict, dict], y: object) -> None:
        if features[0]:
            self.scaler.learn_one(features[0])
        self.learner.learn_one(self._scaled(*features), y)

    def score(self, chances: dict, y: object) -> None:
        if chances:
            guess = max(chances, key=chances.get)
            for metric in self.on_labels:
                metric.update(y, guess)
            for metric in self.on_chances:
                metric.update(y, chances)

    def step(self, x: dict, y: object) -> dict:
        features = self.read(x)
        chances = self.predict(features)
        self.score(chances, y)
        self.learn(features, y)
        return chances

    def _scaled(self, numbers: dict, indicators: dict) -> dict:
        if not numbers:
            return indicators
        scaled = self.scaler.transform_one(numbers)
        scaled.update(indicators)
        return scaled


def _flatten(x: dict, prefix: str, numbers: dict, indicators: dict) -> None:
    for key, value in x.items():
        if isinstance(value, str):
            if " " in value:
                indicators.update(dict.fromkeys(_find_words(value.lower()), 1))
            else:
                indicators[f"{prefix}{key}={value}"] = 1
        elif isinstance(value, dict):
            _flatten(value, f"{prefix}{key}.", numbers, indicators)
        elif isinstance(value, list):
            indicators.update({f"{prefix}{key}={member}": 1 for member in value})
        else:
            numbers[prefix + key] = value


class Event(BaseModel):
    x: dict | None = None
    y: bool | str | None = None
    id: str | None = None


class Answer(BaseModel):
    prediction: bool | str | None
    probabilities: dict


app = FastAPI()
models = defaultdict(RiverModel)
waiting = {}


def _answer(chances: dict) -> Answer:
    return Answer(prediction=max(chances, key=chances.get, default=None), probabilities=chances)


@app.post("/models/{name}/predict")
async def predict(name: str, event: Event) -> Answer:
    model = models[name]
    features = model.read(event.x)
    chances = model.predict(features)
    if event.id:
        waiting[event.id] = features, chances
    return _answer(chances)


@app.post("/models/{name}/learn")
async def learn(name: str, event: Event) -> Answer:
    return _answer(models[name].step(event.x, event.y))


@app.post("/models/{name}/label")
async def label(name: str, event: Event) -> dict[str, str]:
    features, chances = waiting.pop(event.id)
    models[name].score(chances, event.y)
    models[name].learn(features, event.y)
    return {"status": "learned"}


@app.put("/models/{name}")
async def create(name: str, task: str, numeric: bool) -> None:
    models[name] = RiverModel(task, numeric)


@app.get("/readyz")
async def ready() -> None:
    pass


if __name__ == "__main__":
    uvicorn.run(
        app,
        port=int(sys.argv[1]),
        loop="uvloop",
        http="httptools",
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=75,
    )
