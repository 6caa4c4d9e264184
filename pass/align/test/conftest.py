import importlib.util
import itertools

import pytest

import triton_graft_align

_numbers = itertools.count()


@pytest.fixture
def configure():
    """Sets align's options for one test."""
    before = dict(triton_graft_align.extension.options)
    yield triton_graft_align.extension.configure
    triton_graft_align.extension.configure(**before)


@pytest.fixture
def load_kernel(tmp_path):
    """Triton reads a kernel's source from its file."""

    def load(text):
        path = tmp_path / f"generated{next(_numbers)}.py"
        path.write_text(text)
        spec = importlib.util.spec_from_file_location(path.stem, path)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module.kernel

    return load


@pytest.fixture
def remarks():
    def of(compiled):
        found = getattr(compiled.metadata, "graft", {}).get("diagnostics", [])
        return [each["message"] for each in found if each["extension"] == "align"]

    return of
