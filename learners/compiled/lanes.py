"""A short vector of float32 as one value, which the processor keeps in its SIMD registers.

Without `fastmath` the compiler will not vectorise a sum, and it vectorises short loops badly.
Here each lane is rounded as a scalar would be and sums go in a fixed order, so every processor
gives the same bits. These functions exist only inside kernels.
"""

import inspect
import operator
from collections.abc import Callable
from typing import Any, Protocol, TypeVar, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.datamodel import models
from numba.extending import intrinsic, overload, register_model

from learners.compiled.arrays import Matrix32
from learners.compiled.linked import LinkedOnly

WIDTH = 32

_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_INDEX = ir.IntType(32)
_Function = TypeVar("_Function", bound=Callable[..., Any])


class Lanes(Protocol):
    """`WIDTH` numbers. Arithmetic goes lane by lane, and a scalar stands for all lanes."""

    def __add__(self, other: "Lanes | float") -> "Lanes": ...
    def __sub__(self, other: "Lanes | float") -> "Lanes": ...
    def __mul__(self, other: "Lanes | float") -> "Lanes": ...
    def __truediv__(self, other: "Lanes | float") -> "Lanes": ...


class _LanesType(types.Type):  # type: ignore[misc]
    pass


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes_type: Any) -> None:
        super().__init__(manager, lanes_type, _VECTOR)


_LANES = _LanesType("Lanes")


def _intrinsic(result: Any, emit: Callable[..., Any]) -> Callable[[_Function], _Function]:
    """Give a declaration its code. `emit` gets a builder, then an `_Operand` for each argument."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(signature.args, values, strict=True)
        return emit(builder, *(_Operand(context, builder, *pair) for pair in pairs))

    def define(declared: _Function) -> _Function:
        def typed(typing: Any, *arguments: Any) -> Any:
            return result(*arguments), generate

        own = inspect.Parameter("typing", inspect.Parameter.POSITIONAL_OR_KEYWORD)
        parameters = [own, *inspect.signature(declared).parameters.values()]
        cast(Any, typed).__signature__ = inspect.Signature(parameters)
        return cast(_Function, intrinsic(typed))

    return define


class _Operand:
    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        self.context, self.builder, self.kind, self.value = context, builder, kind, value

    def cast(self, kind: Any) -> Any:
        return self.context.cast(self.builder, self.value, self.kind, kind)

    def lanes(self) -> Any:
        if self.kind == _LANES:
            return self.value
        first = self.builder.insert_element(_VECTOR(None), self.cast(types.float32), _INDEX(0))
        return _shuffled(self.builder, first, [0] * WIDTH)

    def address(self, row: "_Operand", start: "_Operand | None" = None) -> Any:
        matrix = self.context.make_array(self.kind)(self.context, self.builder, self.value)
        column = start.cast(types.intp) if start else cgutils.intp_t(0)
        place = [row.cast(types.intp), column]
        first = cgutils.get_item_pointer(self.context, self.builder, self.kind, matrix, place)
        return self.builder.bitcast(first, _VECTOR.as_pointer())


def _shuffled(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INDEX, len(order))(order))


def _emit_load(builder: Any, matrix: _Operand, *place: _Operand) -> Any:
    return builder.load(matrix.address(*place), align=4)


def _emit_store(builder: Any, matrix: _Operand, row: _Operand, lanes: _Operand) -> Any:
    builder.store(lanes.lanes(), matrix.address(row), align=4)
    return matrix.context.get_dummy_value()


def _emit_choice(builder: Any, *operands: _Operand) -> Any:
    left, right, then, otherwise = (operand.lanes() for operand in operands)
    return builder.select(builder.fcmp_ordered("<", left, right), then, otherwise)


def _emit_total(builder: Any, lanes: _Operand) -> Any:
    vector, half = lanes.value, WIDTH // 2
    while half:
        low, high = list(range(half)), list(range(half, 2 * half))
        vector = builder.fadd(_shuffled(builder, vector, low), _shuffled(builder, vector, high))
        half //= 2
    return builder.fpext(builder.extract_element(vector, _INDEX(0)), ir.DoubleType())


@_intrinsic(_LANES, lambda builder, value: value.lanes())
def filled(value: float) -> Lanes:
    """The value in every lane."""
    raise NotImplementedError


@_intrinsic(_LANES, _emit_load)
def load(matrix: Matrix32, row: int) -> Lanes:
    """A row of a matrix that is `WIDTH` wide."""
    raise NotImplementedError


@_intrinsic(_LANES, _emit_load)
def load_from(matrix: Matrix32, row: int, start: int) -> Lanes:
    """`matrix[row, start : start + WIDTH]`."""
    raise NotImplementedError


@_intrinsic(types.none, _emit_store)
def store(matrix: Matrix32, row: int, lanes: Lanes) -> None:
    """Overwrite a row of a matrix that is `WIDTH` wide."""
    raise NotImplementedError


@_intrinsic(_LANES, _emit_choice)
def if_less(
    left: Lanes | float, right: Lanes | float, then: Lanes | float, otherwise: Lanes | float
) -> Lanes:
    """In each lane, `then if left < right else otherwise`."""
    raise NotImplementedError


@_intrinsic(types.float64, _emit_total)
def total(lanes: Lanes) -> float:
    """The sum of the lanes."""
    raise NotImplementedError


def _define_operator(operations: list[Any], instruction: str) -> None:
    @_intrinsic(_LANES, lambda builder, a, b: getattr(builder, instruction)(a.lanes(), b.lanes()))
    def apply(left: Lanes, right: Lanes | float) -> Lanes:
        raise NotImplementedError

    def choose(left: Any, right: Any) -> Any:
        return (lambda left, right: apply(left, right)) if left == _LANES else None

    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "pipeline_class": LinkedOnly}
    for operation in operations:
        overload(operation, jit_options=options, strict=False)(choose)


_define_operator([operator.add, operator.iadd], "fadd")
_define_operator([operator.sub, operator.isub], "fsub")
_define_operator([operator.mul, operator.imul], "fmul")
_define_operator([operator.truediv], "fdiv")
