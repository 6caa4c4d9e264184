"""Triton writes a load or an atomic as assembly that first clears its result, and does not tell
LLVM that it writes this early. Where a loop or a branch has the result take an operand's place,
LLVM gives both one register. A user's own assembly of several instructions fares the same.
"""

import re
from collections.abc import Callable

from .._code import replace_all
from .._erratum import Erratum

_NAME = r"%[\w.]+"
#: These cost no instruction, so their operands may share a register with their result.
_COPY = re.compile(
    rf"^ +({_NAME}) = (phi|bitcast|inttoptr|ptrtoint|addrspacecast|freeze|shufflevector|"
    r"(?:extract|insert)(?:value|element)) (.*)",
    re.MULTILINE,
)
_INCOMING = re.compile(rf"\[ ({_NAME}),")
_ASSEMBLY = re.compile(rf'({_NAME}) = [^"\n]* asm [a-z ]*"([^"]*;[^"]*\$[^"]*)", "([^"]*)"\((.*)')
_RESULT_OF_ASSEMBLY = re.compile(r'", "=.*')
_ARGUMENT = re.compile(r"(?:<[^>]*>|[^,])+")


def _registers(llir: str) -> Callable[[str], str]:
    """Gives one name to all the values that may end up in one register."""
    merged: dict[str, str] = {}

    def find(name: str) -> str:
        while name in merged:
            merged[name] = merged.get(merged[name], merged[name])
            name = merged[name]
        return name

    for result, kind, rest in _COPY.findall(llir):
        for operand in _INCOMING.findall(rest) if kind == "phi" else re.findall(_NAME, rest):
            if find(operand) != find(result):
                merged[find(operand)] = find(result)
    return find


def _read_late(call: re.Match[str]) -> list[str]:
    """The operands that the assembly reads in an instruction after one that has a result."""
    _, text, constraints, arguments = call.groups()
    outputs = constraints.count("=")
    steps = [[int(n) for n in re.findall(r"\$\{?(\d+)", each)] for each in text.split(";")]
    first = next((at for at, step in enumerate(steps) if step and step[0] < outputs), len(steps))
    late = {number - outputs for step in steps[first + 1 :] for number in step}
    operands = (each for at, each in enumerate(_ARGUMENT.findall(arguments)) if at in late)
    return re.findall(_NAME, " ".join(operands))


def _keep_results_apart(llir: str) -> tuple[str, list[int]]:
    if " = phi " not in llir:
        return llir, []
    lines = (each.span() for each in _RESULT_OF_ASSEMBLY.finditer(llir))
    calls = [_ASSEMBLY.search(llir, llir.rfind("\n", 0, start), end) for start, end in lines]
    if not any(calls):
        return llir, []
    register, edits = _registers(llir), []
    for call in filter(None, calls):
        early = re.sub("=(?!&)", "=&", call[3])
        if early != call[3] and register(call[1]) in map(register, _read_late(call)):
            edits.append((call, call[0].replace(f'", "{call[3]}"(', f'", "{early}"(')))
    return replace_all(llir, edits)


ERRATUM = Erratum(
    id="clobbered-operand",
    effect="wrong",
    fault="A load, an atomic or inline assembly loses an operand whose place its result takes in "
    "a loop or a branch, as in `old = tl.atomic_cas(p, old, new)`.",
    cure="Give the result a register of its own.",
    reports=(),
    targets=("cuda",),
    in_gluon=True,
    edits={"llir": _keep_results_apart},
)
