"""Imports every module of the package that imports Triton."""

import importlib
import re

_IMPORTS_TRITON = re.compile(rb"^\s*(import|from) triton\b", re.MULTILINE)


def pytest_generate_tests(metafunc):
    package = metafunc.config.option.package
    files = [it for it in sorted(package.rglob("*.py")) if _IMPORTS_TRITON.search(it.read_bytes())]
    names = [".".join(it.relative_to(package.parent).with_suffix("").parts) for it in files]
    metafunc.parametrize("module", [it.removesuffix(".__init__") for it in names])


def test_import(module):
    importlib.import_module(module)
