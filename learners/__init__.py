"""Online learners, their features and their metrics. No I/O and no clock.

`Classifier` and `Regressor` are the way in for a program that needs no server.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from learners.estimators import Classifier, Regressor

__all__ = ["Classifier", "Regressor"]


def __getattr__(name: str) -> Any:
    """They derive from River's classes, and the server starts quicker without importing River."""
    if name in __all__:
        return getattr(importlib.import_module("learners.estimators"), name)
    raise AttributeError(name)
