"""River's models as bytes, equal whenever the models are."""

import io
import pickle
import sys
from typing import Any

from learners.contract import Pickled


class _Pickler(pickle.Pickler):
    def persistent_id(self, value: Any) -> str | None:
        """Pickle records which equal strings are one object, and that changes with loading."""
        return sys.intern(value) if type(value) is str else None


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, text: Any) -> Any:
        return text


def pickled(model: object) -> Pickled:
    file = io.BytesIO()
    _Pickler(file, protocol=5).dump(model)
    return Pickled(file.getvalue())


def opened(state: object) -> Any:
    if type(state) is not Pickled:
        raise ValueError("the learner's pickled state has not been authenticated")
    return _Unpickler(io.BytesIO(state)).load()
