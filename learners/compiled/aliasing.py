"""Tells LLVM that writing a number cannot move an array, nor change an `int` field.

Without that, a loop fetches every field of a state again after each number that it writes.
"""

from typing import Any

from llvmlite import ir

_NUMBERS = (ir.DoubleType(), ir.FloatType(), ir.IntType(32), ir.IntType(8))


def mark_field_load(load: Any) -> None:
    if load.type not in (*_NUMBERS, ir.IntType(1)):
        load.set_metadata("tbaa", _tag(load.module, "field"))


def mark_number_stores(module: Any) -> None:
    blocks = (block for function in module.functions for block in function.blocks)
    for store in (i for block in blocks for i in block.instructions if i.opname == "store"):
        written = store.operands[0].type
        if (written.element if isinstance(written, ir.VectorType) else written) in _NUMBERS:
            store.set_metadata("tbaa", _tag(module, "number"))


def _tag(module: Any, name: str) -> Any:
    """Accesses with different tags do not overlap: LLVM's type-based alias analysis."""
    start = ir.IntType(64)(0)
    kind = module.add_metadata([name, module.add_metadata(["state"]), start])
    return module.add_metadata([kind, kind, start])
