"""Makes a kernel of a few lines of text, so that a table can hold many."""

import importlib.util
import textwrap

import numpy as np
from devices import HOPPER, compile_for_gpu
from kernels import describe

_IMPORTS = """\
import triton
import triton.language as tl
from kernels import load, offsets, store

import triton_graft_tlx as tlx
"""
_START = """
@triton.jit
def kernel(X, Y, desc, n):
    tiles = tlx.local_alloc((64, 64), tl.float16, 2)
    a, b = tiles[0], tiles[1]
    bars = tlx.alloc_barriers(2)
    zeros = tl.zeros((64, 64), tl.float32)
"""


def load_kernel(folder, text):
    """Triton reads a kernel's source from its file."""
    path = folder / "snippet.py"
    path.write_text(_IMPORTS + text)
    specification = importlib.util.spec_from_file_location("snippet", path)
    module = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    return module.kernel


class Snippet:
    """`X` has fp16, `Y` has fp32, and `desc` is for 64x64 blocks of `X`."""

    def __init__(self, folder, body):
        text = _START + textwrap.indent(textwrap.dedent(body).strip("\n"), "    ") + "\n"
        self.kernel, self.path = load_kernel(folder, text), folder / "snippet.py"
        lines = enumerate(self.path.read_text().splitlines(), 1)
        #: The number and the text of the line that ends in `# here`.
        self.marked = next((it for it in lines if it[1].endswith("# here")), None)
        self.arrays = np.zeros((1024, 64), np.float16), np.zeros((64, 64), np.float32)

    def launch(self, x, y, **options):
        return self.kernel[(2,)](x, y, describe(x, (64, 64)), 5, **options)

    def compile(self, target=HOPPER, **options):
        return compile_for_gpu(
            lambda x, y: self.launch(x, y, **options), *self.arrays, target=target
        )
