"""ptxas gives the left operands of two `wgmma` the same registers if it thinks that they are not
needed at once. Where a loop has several blocks, it overlooks that the next trip needs the first.
Even a division makes blocks, so any loop may have them.
"""

import re

from .._code import UNKNOWN_ZERO, replace_all, statements
from .._erratum import Erratum
from .._ptx import Flow, find_loops

_DOT = re.compile(r"wgmma\.mma_async\S*\s+\{[^}]*\},\s*(\{[^}]*\})")
_COMMIT = re.compile(r"wgmma\.commit_group[^;]*;")
_NEVER = f"{UNKNOWN_ZERO} .reg .pred graft_never; setp.ne.b32 graft_never, graft_zero, 0;"


def _keep_operands(ptx: str) -> tuple[str, list[int]]:
    dots = statements(_DOT, ptx, "wgmma.mma_async")
    needed: dict[int, set[str]] = {}
    for start, end in find_loops(ptx) if dots else ():
        inside = [each for each in dots if start < each.start() < end]
        if len(operands := {each[1] for each in inside}) < 2:
            continue
        flow = Flow(ptx[start:end])
        steady = flow.foreseeable()
        invariant = {
            operand
            for operand in operands
            if any(it in steady or not flow.writers(it) for it in re.findall(r"%\w+", operand))
        }
        # The operands of one group of instructions are needed at once anyway.
        groups: dict[int, set[str]] = {}
        for each in inside:
            groups.setdefault(ptx.index("wgmma.commit_group", each.end()), set()).add(each[1])
        for commit, own in groups.items():
            needed.setdefault(commit, set()).update(invariant - own)
    edits = []
    for at, operands in needed.items():
        if operands and (found := _COMMIT.match(ptx, at)):
            uses = (f"@graft_never st.shared.v4.b32 [graft_zero], {it};" for it in sorted(operands))
            edits.append((found, f"{found[0]} {{ {_NEVER} {' '.join(uses)} }}"))
    return replace_all(ptx, edits)


ERRATUM = Erratum(
    id="invariant-operand",
    effect="wrong",
    fault="In a loop, ptxas overwrites a dot's left operand that stays in registers with that of "
    "another dot, as in attention whose query comes from a dot.",
    cure="Use it after the other dot, in a store that never happens.",
    reports=(),
    fixed_in_ptxas=(13, 1),
    targets=("cuda",),
    archs=range(90, 91),
    in_gluon=True,
    edits={"ptx": _keep_operands},
)
