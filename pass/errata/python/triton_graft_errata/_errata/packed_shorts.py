"""LLVM narrows index arithmetic to 16 bits where it can, and pairs it up, so any kernel may have
these instructions. ptxas drops a constant operand of one when it knows half of the other operand.
"""

import re

from .._code import replace_all, statements
from .._erratum import Erratum
from .._ptx import hidden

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
    ]
    # A later clamp must not see a minimum or maximum, or it would meet `paired-clamp`.
    hiding = "".join(hidden(half, half, 16) for half in (low, high)) * (name in ("min", "max"))
    clamps = "".join(f" max.s16 {half}, {half}, 0;" for half in (low, high) if relu or late_relu)
    return f"{{ {'; '.join(steps)}; {hiding}{clamps} {guard}mov.b32 {result}, {{{low}, {high}}}; }}"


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
