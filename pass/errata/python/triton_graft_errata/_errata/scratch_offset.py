"""A kernel keeps the descriptors that it makes in global memory, each program in its own part."""

import re

from .._code import replace_all
from .._erratum import Erratum

_KERNEL = re.compile(r"^define [^@\n]*ptx_kernel (.*)", re.MULTILINE)
_VALUE = re.compile(r"%[\w.]+")
_ARITHMETIC = re.compile(r"(add|mul|shl|or) [a-z ]*i32 ([^,]+), ([^,]+)")


def _widen_offsets(llir: str) -> tuple[str, list[int]]:
    if "tensormap.cp_fenceproxy" not in llir or not (kernel := _KERNEL.search(llir)):
        return llir, []
    start, end = kernel.end(), llir.index("\n}", kernel.end())
    widened: list[str] = []
    names: dict[str, str] = {}

    def definition(value: str) -> str:
        at = llir.find(f"\n  {value} = ", start, end) + 1
        return llir[at : llir.index("\n", at)].partition(" = ")[2] if at else ""

    def widen(value: str) -> str:
        if _VALUE.match(value) and value not in names:
            text = f"zext i32 {value} to i64"
            if step := _ARITHMETIC.match(definition(value)):
                text = f"{step[1]} i64 {widen(step[2])}, {widen(step[3])}"
            names[value] = f"%graft.scratch{len(edits)}.{len(names)}"
            widened.append(f"  {names[value]} = {text}\n")
        return names.get(value, value)

    # The last parameter is this memory, or from Triton 3.5 the profiler's, which comes after it.
    parameters = _VALUE.findall(kernel[1])
    bases = "|".join(map(re.escape, parameters[-2:]))
    place = re.compile(rf"(  \S+ = getelementptr [a-z ]*i8, [^,]* (?:{bases}), i64 )(%[\w.]+)")
    edits: list[tuple[re.Match[str], str]] = []
    for each in place.finditer(llir, start, end):
        if narrow := re.match(r"sext i32 (\S+) to", definition(each[2])):
            offset = widen(narrow[1])
            if any("id.z()" in definition(value) for value in names):
                edits.append((each, "".join(widened) + each[1] + offset))
            widened.clear()
            names.clear()
    return replace_all(llir, edits)


ERRATUM = Erratum(
    id="scratch-offset",
    effect="wrong",
    fault="A grid whose descriptors take 2 GiB of scratch memory writes before that memory.",
    cure="Work out each program's place in 64 bits.",
    reports=("https://github.com/triton-lang/triton/pull/10171",),
    since=(3, 4),
    fixed_in=(3, 8),
    targets=("cuda",),
    archs=range(90, 1000),
    in_gluon=True,
    edits={"llir": _widen_offsets},
)
