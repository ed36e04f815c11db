"""The array types that a `State` can hold, and how they grow."""

from typing import Annotated, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from learners.compiled.jit import inner, kernel

Floats = Annotated[NDArray[np.float64], "float64", 1]
Matrix = Annotated[NDArray[np.float64], "float64", 2]
Matrix32 = Annotated[NDArray[np.float32], "float32", 2]
Ints = Annotated[NDArray[np.int64], "int64", 1]
Slots = Annotated[NDArray[np.int32], "int32", 1]
Keys = Annotated[NDArray[np.uint64], "uint64", 1]
Bytes = Annotated[NDArray[np.uint8], "uint8", 1]

Array = TypeVar("Array", bound=NDArray[Any])


@inner
def capacity(size: int) -> int:
    """Room for `size` items with at most a quarter to spare. It depends on nothing else."""
    step = 1
    while step * 8 < size:
        step *= 2
    return (size + step - 1) // step * step


@kernel
def grown(array: Array, size: int) -> Array:
    """The array, or a copy padded with zeros if it holds fewer than `size` items."""
    if size <= len(array):
        return array
    larger: Any = np.zeros(capacity(size), array.dtype)
    for i in range(len(array)):
        larger[i] = array[i]
    return larger  # type: ignore[no-any-return]


@kernel
def grown_matrix(matrix: Array, rows: int, columns: int) -> Array:
    """The matrix, or a copy padded with zeros if it is smaller than `rows` by `columns`."""
    height, width = matrix.shape
    if rows <= height and columns <= width:
        return matrix
    shape = capacity(max(rows, height)), capacity(max(columns, width))
    larger: Any = np.zeros(shape, matrix.dtype)
    for i in range(height):
        for j in range(width):
            larger[i, j] = matrix[i, j]
    return larger  # type: ignore[no-any-return]
