"""To keep a loop's counter in one register, ptxas tests `i + step` against `limit + step` in place
of `i` against `limit`. As unsigned numbers the two differ where the counter passes zero, and LLVM
does write such a test for a range that starts below zero.
"""

import re

from .._code import replace_all
from .._erratum import Erratum
from .._ptx import Flow, hidden

_TEST = re.compile(r"(setp\.[lg][te]\.u(32|64)\s+%p\d+),\s*(%\w+),(\s*-?\d+;)")
_COPIED = re.compile(r"mov\.[bu](?:32|64)\s+(%\w+),\s*%rd?\d")
_NEGATIVE = re.compile(r"\s*-\d+")


def _may_pass_zero(counter: str, flow: Flow) -> bool:
    given = [each.operands for each in flow.writers(counter) if each.name.startswith("mov")]
    sums = (each for source in given for each in flow.writers(source.strip()))
    steps = [
        each.operands.partition(",")[2]
        for each in sums
        if each.name.startswith("add") and each.registers == [counter]
    ]
    return bool(steps) and any(map(_NEGATIVE.fullmatch, given + steps))


def _hide_counters(ptx: str) -> tuple[str, list[int]]:
    # Most kernels are spared the cost of a Flow.
    tests = list(_TEST.finditer(ptx))
    copied = set(_COPIED.findall(ptx)) if tests else set()
    if not (tests := [each for each in tests if each[3] in copied]):
        return ptx, []
    flow, edits = Flow(ptx), []
    for each in tests:
        start, bits, counter, limit = each.groups()
        if _may_pass_zero(counter, flow):
            copy = f".reg .b{bits} graft_counter; {hidden('graft_counter', counter, bits)}"
            edits.append((each, f"{{ {copy} {start}, graft_counter,{limit} }}"))
    return replace_all(ptx, edits)


ERRATUM = Erratum(
    id="wrapped-counter",
    effect="wrong",
    fault="ptxas can drop the last trip of a loop whose counter passes zero.",
    cure="Hide the counter from it where the loop tests it.",
    reports=(),
    targets=("cuda",),
    in_gluon=True,
    edits={"ptx": _hide_counters},
)
