import subprocess
import sys
from pathlib import Path

import pytest
from random_kernels import Case, Product


@pytest.mark.parametrize("seed", range(40))
def test_all_paths_agree_with_numpy(seed):
    Case(seed, processor="host").check()


@pytest.mark.parametrize("seed", range(40))
def test_products_agree_with_numpy(seed):
    Product(seed).check()


def test_with_the_other_extensions_switched_on():
    """In a process of its own, since importing them switches them on."""
    command = [sys.executable, "-m", "random_kernels", "100", "40", "--workers=1"]
    command += ["--extensions", "split", "tile"]
    result = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, text=True)
    assert result.stdout.startswith("40 of 40 kernels are right"), result.stdout + result.stderr
