"""Teaches numba a class as a reference to a struct. It relies on numba's insides.

It differs from `numba.experimental.structref` in one way: fields can also be reached from
functions compiled without reference counting, which is most of the cost of a small kernel.
"""

import functools
from collections.abc import Callable
from typing import Any, ClassVar

from numba import typeof, types
from numba.core import cgutils, imputils
from numba.core.datamodel import models
from numba.core.dispatcher import Dispatcher
from numba.core.typing.templates import AttributeTemplate
from numba.experimental import structref
from numba.extending import (
    NativeValue,
    infer_getattr,
    intrinsic,
    lower_getattr_generic,
    lower_setattr_generic,
    overload_method,
    register_model,
    unbox,
)

from learners.compiled import aliasing
from learners.compiled.jit import OPTIONS, kernel
from learners.compiled.linked import LinkedOnly


class StructType(types.StructRef):  # type: ignore[misc]
    owner: ClassVar[type[Any]]

    def __init__(self, fields: list[tuple[str, Any]]) -> None:
        super().__init__(fields)
        self.name = f"{self.owner.__module__}.{self.owner.__qualname__}"

    @property
    def mangling_args(self) -> tuple[str, tuple[()]]:
        return self.name, ()

    def _numba_box_(self, meminfo: Any) -> Any:
        instance = object.__new__(self.owner)
        instance._meminfo = meminfo
        return instance


structref.define_boxing(StructType, StructType)


def _unbox(struct_type: StructType, instance: Any, c: Any) -> NativeValue:
    """numba's own builds the attribute's name anew for each argument of each call."""
    constants = c.context.get_env_manager(c.builder, return_pyobject=True)
    name = constants.read_const(constants.add_const("_meminfo"))
    meminfo = c.pyapi.object_getattr(instance, name)
    struct = cgutils.create_struct_proxy(struct_type)(c.context, c.builder)
    struct.meminfo = c.unbox(types.MemInfoPointer(types.voidptr), meminfo).value
    c.pyapi.decref(meminfo)
    return NativeValue(struct._getvalue())


def declare(owner: type[Any], fields: list[tuple[str, Any]]) -> StructType:
    """The numba type of a class with these fields, with its compiled methods attached."""
    # numba's cache pickles this class by name, so the name must lead back to it.
    names = {"__module__": owner.__module__, "__qualname__": f"{owner.__qualname__}._type_class"}
    type_class = owner._type_class = type("Type", (StructType,), {"owner": owner, **names})
    register_model(type_class)(models.StructRefModel)
    unbox(type_class)(_unbox)
    for name in dir(owner):
        if isinstance(method := getattr(owner, name), Dispatcher):
            _attach(type_class, name, method)
    struct_type: StructType = type_class(fields)
    return struct_type


def _attach(type_class: type[StructType], name: str, method: Any) -> None:
    options = OPTIONS | {name: method.targetoptions[name] for name in ("_nrt", "forceinline")}
    options |= {"no_cpython_wrapper": True, "pipeline_class": LinkedOnly}
    choose = functools.wraps(method.py_func)(lambda *argument_types: method.py_func)
    overload_method(type_class, name, jit_options=options, strict=False)(choose)


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = StructType

    def generic_resolve(self, struct_type: StructType, name: str) -> Any:
        return struct_type.field_dict.get(name)


def _payload(context: Any, builder: Any, struct_type: StructType, struct: Any) -> Any:
    """What a struct's reference count points to: the fourth word of numba's MemInfo."""
    meminfo = builder.bitcast(builder.extract_value(struct, 0), cgutils.voidptr_t.as_pointer())
    data = builder.load(cgutils.gep(builder, meminfo, 3))
    aliasing.mark_field_load(data)
    payload_type = struct_type.get_data_type()
    fields = builder.bitcast(data, context.get_value_type(payload_type).as_pointer())
    return cgutils.create_struct_proxy(payload_type)(context, builder, ref=fields)


def _get(context: Any, builder: Any, struct_type: StructType, struct: Any, name: str) -> Any:
    value = getattr(_payload(context, builder, struct_type, struct), name)
    aliasing.mark_field_load(value)
    return imputils.impl_ret_borrowed(context, builder, struct_type.field_dict[name], value)


def _set(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    (struct_type, value_type), (struct, value) = signature.args, arguments
    field_type = struct_type.field_dict[name]
    payload = _payload(context, builder, struct_type, struct)
    value = context.cast(builder, value, value_type, field_type)
    if not isinstance(field_type, types.Number | types.Boolean):
        context.nrt.incref(builder, field_type, value)
        context.nrt.decref(builder, field_type, getattr(payload, name))
    setattr(payload, name, value)


lower_getattr_generic(StructType)(_get)
lower_setattr_generic(StructType)(_set)


@intrinsic  # type: ignore[untyped-decorator]
def _set_all(typing: Any, struct_type: StructType, values_type: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        for i, name in enumerate(struct_type.field_dict):
            pair = arguments[0], builder.extract_value(arguments[1], i)
            _set(context, builder, types.none(struct_type, values_type[i]), pair, name)

    return types.none(struct_type, values_type), generate


@intrinsic  # type: ignore[untyped-decorator]
def _get_all(typing: Any, struct_type: StructType) -> Any:
    fields = struct_type.field_dict
    values_type = types.Tuple(list(fields.values()))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = [_get(context, builder, struct_type, arguments[0], name) for name in fields]
        return context.make_tuple(builder, values_type, values)

    return values_type(struct_type), generate


@functools.cache
def constructor(struct_type: StructType) -> Callable[[tuple[Any, ...]], Any]:
    """Makes a struct from values that have exactly its fields' types, which it takes on trust."""
    values_type = types.Tuple(list(struct_type.field_dict.values()))
    compiled: Any = _pack
    return functools.partial(compiled.compile((typeof(struct_type), values_type)), struct_type)


@kernel
def _pack(struct_type: StructType, values: tuple[Any, ...]) -> Any:
    struct = structref.new(struct_type)
    _set_all(struct, values)
    return struct


@kernel
def unpack(struct: Any) -> Any:
    return _get_all(struct)
