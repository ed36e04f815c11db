"""Compiled classes: named state that numba kernels read and write in place.

A subclass of `State` lists its fields as annotations and marks its methods `@kernel` or `@inner`.
It is then usable from Python and from other kernels alike, and can be saved as plain data.
numba's own `jitclass` would do, but it cannot be cached on disk.

Nothing uses `fastmath`: replicas must agree to the bit.
"""

from learners.compiled.arrays import (
    Bytes,
    Floats,
    Ints,
    Keys,
    Matrix,
    Matrix32,
    Slots,
    grown,
    grown_matrix,
)
from learners.compiled.cache import CACHE_FOLDER
from learners.compiled.jit import bound, inner, kernel
from learners.compiled.state import Saved, Scratch, Setting, State

__all__ = [
    "CACHE_FOLDER",
    "Bytes",
    "Floats",
    "Ints",
    "Keys",
    "Matrix",
    "Matrix32",
    "Saved",
    "Scratch",
    "Setting",
    "Slots",
    "State",
    "bound",
    "grown",
    "grown_matrix",
    "inner",
    "kernel",
]
