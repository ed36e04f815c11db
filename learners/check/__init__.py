"""Is an online model as good as one trained the usual way? scikit-learn gives the answer.

`check_events` takes a spec and a list of events; `check` takes a model that has already run.
"""

import importlib
from typing import TYPE_CHECKING, Any

from learners.check.options import CheckOptions
from learners.check.subject import Subject

if TYPE_CHECKING:
    from learners.check.report import check, check_events

__all__ = ["CheckOptions", "Subject", "check", "check_events"]


def __getattr__(name: str) -> Any:
    """The server validates options and gathers a subject, but must not import scikit-learn."""
    if name in __all__:
        return getattr(importlib.import_module("learners.check.report"), name)
    raise AttributeError(name)
