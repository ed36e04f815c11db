"""The base of compiled classes."""

from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple, Self, TypeVar, get_args

import numba
import numpy as np

from learners.compiled import structs

_Field = TypeVar("_Field")
Setting = Annotated[_Field, "unsaved"]
"""A field that comes from the spec, and so is not saved."""
Scratch = Annotated[_Field, "unsaved"]
"""A field that holds working space, and so is not saved."""

Saved = dict[str, Any]
"""State as plain data: dicts, lists, scalars, bytes and arrays, sharing nothing mutable."""


class _ArrayKind(NamedTuple):
    dtype: str
    dimensions: int


class State:
    """Fields are `int`, `float`, `bool`, one of the array types above, or another `State`.

    Fields that the constructor is not given start as zero or empty.
    From Python, fields can be read (arrays as views) but not assigned.
    """

    _numba_type_: ClassVar[structs.StructType]
    _kinds: ClassVar[dict[str, Any]] = {}
    _saved: ClassVar[tuple[str, ...]] = ()
    _meminfo: Any

    def __init_subclass__(cls) -> None:
        for name, kind in cls.__annotations__.items():
            base, *marks = get_args(kind) or [kind]
            cls._kinds = {**cls._kinds, name: _ArrayKind(*marks[:2]) if marks[1:] else base}
            if "unsaved" not in marks:
                cls._saved = (*cls._saved, name)
        fields = [(name, _numba_type(kind)) for name, kind in cls._kinds.items()]
        cls._numba_type_ = structs.declare(cls, fields)

    def __init__(self, **fields: Any) -> None:
        values = tuple(_initial(kind, fields.pop(name, None)) for name, kind in self._kinds.items())
        if fields:
            raise TypeError(f"{type(self).__name__} has no field {next(iter(fields))}")
        self._meminfo = structs.constructor(self._numba_type_)(values)._meminfo

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name not in self._kinds:
                raise AttributeError(name)
            return self.fields()[name]

    def fields(self) -> dict[str, Any]:
        return dict(zip(self._kinds, structs.unpack(self), strict=True))

    def nbytes(self) -> int:
        """The memory that its arrays take."""
        fields = self.fields().values()
        nested = sum(field.nbytes() for field in fields if isinstance(field, State))
        return nested + sum(field.nbytes for field in fields if isinstance(field, np.ndarray))

    def save(self) -> Saved:
        fields = self.fields()
        return {name: _copied(fields[name]) for name in self._saved}

    def load(self, saved: Saved) -> Self:
        """Take on saved state. Arrays must already have its shapes: kernels check no bounds."""
        fields = self.fields()
        for name in self._saved:
            field, value = fields[name], saved[name]
            if isinstance(field, State):
                field.load(value)
            elif not isinstance(field, np.ndarray):
                fields[name] = value
            elif (field.shape, field.dtype) == (value.shape, value.dtype):
                field[...] = value
            else:
                raise ValueError(f"{name} has shape {value.shape}, not {field.shape}")
        State.__init__(self, **fields)
        return self


def _numba_type(kind: Any) -> Any:
    if isinstance(kind, _ArrayKind):
        return numba.typeof(_initial(kind, None))
    return kind._numba_type_ if issubclass(kind, State) else numba.typeof(kind())


def _initial(kind: Any, value: Any) -> Any:
    """The value with exactly the field's type."""
    if isinstance(kind, _ArrayKind):
        array = np.zeros((0,) * kind.dimensions) if value is None else value
        if np.ndim(array) != kind.dimensions:
            raise ValueError(f"an array of {np.ndim(array)} dimensions is no {kind}")
        return np.require(array, kind.dtype, ("C", "A", "W"))
    if value is None:
        return kind()
    return value if type(value) is kind else kind(value)


def _copied(field: Any) -> Any:
    if isinstance(field, State):
        return field.save()
    return field.copy() if isinstance(field, np.ndarray) else field
