"""Keeps compiled kernels on disk, a file each.

numba's own cache does not notice an edit to a function that a kernel calls, and has an index
that two processes compiling at once can spoil.
"""

import contextlib
import hashlib
import os
import pickle
import sys
from pathlib import Path
from typing import Any
from uuid import uuid4

import numba
from llvmlite import binding
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult


def _folder() -> Path:
    """One for each version of this package, of numba and of Python."""
    version = hashlib.sha256(f"{numba.__version__} {sys.implementation.cache_tag}".encode())
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        version.update(source.read_bytes())
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    root = os.environ.get("NUMBA_CACHE_DIR") or Path(caches, "headrace")
    return Path(root, version.hexdigest()[:16])


CACHE_FOLDER = _folder()


class KernelCache(NullCache):  # type: ignore[misc]
    def __init__(self, function: Any) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        try:
            payload = pickle.loads(self._file(signature, context.codegen()).read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            return None
        result = CompileResult._rebuild(context, *payload)
        # Only compiling a caller needs the parsed code, which is a quarter of a server's memory.
        _, _, (_, bitcode) = payload[0]
        result.library._shared_module.close()
        result.library._get_module_for_linking = lambda: binding.parse_bitcode(bitcode)
        return result

    def save_overload(self, signature: Any, result: Any) -> None:
        """Code from outside this package is not kept, since an edit to it would go unnoticed."""
        owners = [getattr(getattr(t, "instance_type", t), "owner", KernelCache) for t in signature]
        if all(source.__module__.startswith("learners.") for source in (self._function, *owners)):
            with contextlib.suppress(OSError):  # Without a cache, it is compiled again next time.
                CACHE_FOLDER.mkdir(0o700, parents=True, exist_ok=True)
                (draft := CACHE_FOLDER / uuid4().hex).write_bytes(serialize.dumps(result._reduce()))
                draft.replace(self._file(signature, result.codegen))

    def _file(self, signature: Any, codegen: Any) -> Path:
        name = f"{self._function.__module__}.{self._function.__qualname__}"
        variant = hashlib.sha256(f"{signature} {codegen.magic_tuple()}".encode())
        return CACHE_FOLDER / f"{name}-{variant.hexdigest()[:16]}"
