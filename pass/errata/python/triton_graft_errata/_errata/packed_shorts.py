"""LLVM narrows index arithmetic to 16 bits where it can, and pairs it up, so any kernel may have
these instructions. ptxas drops a constant operand of one when it knows half of the other operand.
"""

import re

from .._code import replace_all, statements
from .._erratum import Erratum

_PACKED = re.compile(
    r"(@!?[%\w$]+\s+)?\b(add|sub|min|max)(\.relu)?\.([su]16)x2(\.relu)?"
    r"\s+([%\w$]+)\s*,\s*([%\w$-]+)\s*,\s*([%\w$-]+)\s*;"
)


def _apart(instruction: re.Match[str]) -> str:
    guard, name, relu, kind, late_relu, result, left, right = instruction.groups("")
    low, high = "graft_half0", "graft_half1"
    steps = [
        ".reg .b32 graft_word; .reg .b16 graft_half<4>",
        f"mov.b32 graft_word, {left}; mov.b32 {{{low}, {high}}}, graft_word",
        f"mov.b32 graft_word, {right}; mov.b32 {{graft_half2, graft_half3}}, graft_word",
        f"{name}.{kind} {low}, {low}, graft_half2; {name}.{kind} {high}, {high}, graft_half3",
        *[f"max.s16 {half}, {half}, 0" for half in (low, high) if relu or late_relu],
        f"{guard}mov.b32 {result}, {{{low}, {high}}}",
    ]
    return f"{{ {'; '.join(steps)}; }}"


def _compute_halves_apart(ptx: str) -> tuple[str, list[int]]:
    found = statements(_PACKED, ptx, "s16x2") + statements(_PACKED, ptx, "u16x2")
    return replace_all(ptx, ((each, _apart(each)) for each in found))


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
    edits={"ptx": _compute_halves_apart},
)
