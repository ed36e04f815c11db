"""The examples in the library's docstrings and in its pages of the manual run as written."""

import doctest
import importlib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SOURCES = sorted(path for path in (ROOT / "learners").rglob("*.py") if b">>>" in path.read_bytes())


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: path.stem)
def test_docstring_examples(path):
    name = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    result = doctest.testmod(importlib.import_module(name))
    assert result.attempted and not result.failed


def test_manual_examples():
    result = doctest.testfile(str(ROOT / "docs/learners.md"), module_relative=False)
    assert result.attempted and not result.failed
