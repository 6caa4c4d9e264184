"""LLVM narrows index arithmetic to 16 bits where it can, and pairs it up, so any kernel may have
these instructions. ptxas drops a constant operand of one when it knows half of the other operand.
"""

import re

from .._erratum import Erratum

_PACKED = re.compile(r"\b(add|sub|min|max)\.([su]16)x2\s+([%\w]+),\s*([%\w-]+),\s*([%\w-]+);")
_APART = (
    "{{ .reg .b32 left, right; .reg .b16 half<4>; mov.b32 left, {3}; mov.b32 right, {4}; "
    "mov.b32 {{half0, half1}}, left; mov.b32 {{half2, half3}}, right; "
    "{0}.{1} half0, half0, half2; {0}.{1} half1, half1, half3; mov.b32 {2}, {{half0, half1}}; }}"
)
_PREDICATE = re.compile(r"@!?%?\w+\s+$")


def _compute_halves_apart(ptx: str) -> tuple[str, list[int]]:
    if "16x2" not in ptx:
        return ptx, []
    offsets = []

    def split(instruction: re.Match[str]) -> str:
        # Only a user's own assembly has a predicate here, and a block cannot take one.
        if _PREDICATE.search(ptx, max(0, instruction.start() - 64), instruction.start()):
            return instruction[0]
        offsets.append(instruction.start())
        return _APART.format(*instruction.groups())

    return _PACKED.sub(split, ptx), offsets


ERRATUM = Erratum(
    id="packed-shorts",
    effect="wrong",
    fault="ptxas miscompiles arithmetic on pairs of 16-bit integers, which LLVM makes of small "
    "indices, as in a convolution.",
    cure="Compute each half on its own.",
    reports=(
        "https://github.com/pytorch/pytorch/issues/173068",
        "https://github.com/triton-lang/triton/issues/8764",
    ),
    fixed_in_ptxas=(13, 3),
    targets=("cuda",),
    archs=range(90, 1000),
    in_gluon=True,
    edit_ptx=_compute_halves_apart,
)
