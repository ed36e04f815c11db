"""The two ways to compile a function."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from learners.compiled.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


def _compile(function: Function, *, counts_references: bool) -> Function:
    jit = numba.njit(_nrt=counts_references, forceinline=not counts_references, **OPTIONS)
    compiled = jit(function)
    compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile a function that may allocate."""
    return _compile(function, counts_references=True)


def inner(function: Function) -> Function:
    """Compile a function for inner loops, without reference counting and inlined where it is used.

    It must not allocate, return an array, assign an array to a field or call a `@kernel`.
    """
    return _compile(function, counts_references=False)


def bound(function: Any, first: tuple[Any, ...], rest: tuple[Any, ...]) -> Callable[..., Any]:
    """A kernel with its first arguments given, for calls with the types that `rest` has.

    Those calls look at no types, which is half the cost of a short one.
    """
    return functools.partial(function.compile(tuple(map(numba.typeof, first + rest))), *first)
