"""Makes a kernel of a few lines of text, so that a table can hold many."""

import importlib.util
import textwrap

import numpy as np
from devices import HOPPER, compile_for_gpu
from kernels import describe

_START = """\
import triton
import triton.language as tl
from kernels import load, offsets, store

import triton_graft_tlx as tlx


@triton.jit
def kernel(X, Y, desc, n):
    tiles = tlx.local_alloc((64, 64), tl.float16, 2)
    a, b = tiles[0], tiles[1]
    bars = tlx.alloc_barriers(2)
    zeros = tl.zeros((64, 64), tl.float32)
"""


class Snippet:
    """`X` has fp16, `Y` has fp32, and `desc` is for 64x64 blocks of `X`."""

    def __init__(self, folder, body):
        text = _START + textwrap.indent(textwrap.dedent(body).strip("\n"), "    ") + "\n"
        self.path = folder / "snippet.py"
        self.path.write_text(text)
        specification = importlib.util.spec_from_file_location("snippet", self.path)
        module = importlib.util.module_from_spec(specification)
        specification.loader.exec_module(module)
        self.kernel = module.kernel
        #: The number and the text of the line that ends in `# here`.
        self.marked = next(
            (it for it in enumerate(text.splitlines(), 1) if it[1].endswith("# here")), None
        )
        self.arrays = np.zeros((1024, 64), np.float16), np.zeros((64, 64), np.float32)

    def launch(self, x, y, **options):
        return self.kernel[(2,)](x, y, describe(x, (64, 64)), 5, **options)

    def compile(self, target=HOPPER, **options):
        return compile_for_gpu(
            lambda x, y: self.launch(x, y, **options), *self.arrays, target=target
        )
