"""The two ways to compile a function, and where the result is cached."""

import hashlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def _cache_folder() -> Path:
    """One folder per version of the kernels: numba notices edits to a caller's file only."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    kernels = b"".join(text for text in sources if re.search(rb"@(kernel|inner|intr)", text))
    caches = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or caches / "headrace")
    return root / hashlib.sha256(kernels + os.fsencode(__file__)).hexdigest()[:16]


CACHE_FOLDER = _cache_folder()
OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


def _compile(function: Function, *, counts_references: bool) -> Function:
    config: Any = numba.config
    users_folder, config.CACHE_DIR = config.CACHE_DIR, str(CACHE_FOLDER)
    compiled = numba.njit(
        cache=True, _nrt=counts_references, forceinline=not counts_references, **OPTIONS
    )(function)
    config.CACHE_DIR = users_folder
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile a function that may allocate."""
    return _compile(function, counts_references=True)


def inner(function: Function) -> Function:
    """Compile a function for inner loops, without reference counting and inlined where it is used.

    It must not allocate, return an array, assign an array to a field or call a `@kernel`.
    """
    return _compile(function, counts_references=False)


def bound(function: Any, *first: Any) -> Callable[..., Any]:
    """A kernel with its first arguments given, for calls whose other arguments never change type.

    Types are looked at on the first call only, which is half the cost of a short call.
    """
    entry: Any = None

    def call(*rest: Any) -> Any:
        nonlocal entry
        entry = entry or function.compile(tuple(map(numba.typeof, first + rest)))
        return entry(*first, *rest)

    return call
