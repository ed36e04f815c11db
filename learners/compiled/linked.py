"""Compiles a method only as far as its callers need.

numba optimises each function and emits its machine code, together with all that it calls, and
then does so again in each caller. A method that only kernels call needs neither: it is enough
that the outermost kernel does both, once.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from learners.compiled import aliasing


class _NoEngine:
    """Stands for the JIT engine, in which the function will never be."""

    def set_env(self, name: str, environment: Any) -> None:
        pass


class _LinkedLibrary(JITCodeLibrary):  # type: ignore[misc]
    codegen = _NoEngine()

    def add_ir_module(self, module: Any) -> None:
        aliasing.mark_number_stores(module)
        super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class LinkedOnly(Compiler):  # type: ignore[misc]
    """A `pipeline_class` for functions that are never called from Python."""

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _LinkedLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)
