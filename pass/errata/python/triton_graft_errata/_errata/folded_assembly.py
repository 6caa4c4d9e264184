"""LLVM does not write these forms, and ptxas has rules for them that do not always hold."""

import re

from .._code import replace_all
from .._erratum import Erratum
from .._ptx import hidden

_ASSEMBLY = re.compile(r"// begin inline asm.*?// end inline asm", re.DOTALL)
_SUSPECT = re.compile(
    r"(?P<guard>@!?[%\w]+\s+)?\b(?P<name>prmt\.b32|sub\.sat\.s32|sub\.u32|set\.\w+\.[us]32\.\w+)"
    r"\s+(?P<result>[%\w]+)\s*,\s*(?P<first>[-%\w]+)\s*(?P<rest>,[^;]*);"
)
_SIGN_BITS = 0x8888


def _is_misread(found: re.Match[str]) -> bool:
    if found["name"] == "prmt.b32":
        selector = re.search(r",\s*(0[xX][\da-fA-F]+|[1-9]\d*)U?\s*$", found["rest"])
        return bool(selector and int(selector[1], 0) & _SIGN_BITS)
    return found["name"] != "sub.u32" or found["first"] == "0"


def _shielded(found: re.Match[str]) -> str:
    guard, name, result, first, rest = found.groups("")
    before = ""
    if name.startswith("sub"):
        before, first = hidden("graft_first", first, 32), "graft_first"
    return (
        f"{{ .reg .b32 graft_first, graft_result; {before} {name} graft_result, {first}{rest}; "
        f"{hidden('graft_result', 'graft_result', 32)} {guard}mov.b32 {result}, graft_result; }}"
    )


def _shield(ptx: str) -> tuple[str, list[int]]:
    if not any(each in ptx for each in ("sub.sat", "sub.u32", "set.", "prmt")):
        return ptx, []
    blocks = _ASSEMBLY.finditer(ptx)
    suspects = (each for block in blocks for each in _SUSPECT.finditer(ptx, *block.span()))
    return replace_all(ptx, ((each, _shielded(each)) for each in suspects if _is_misread(each)))


ERRATUM = Erratum(
    id="folded-assembly",
    effect="wrong",
    fault="ptxas wrongly merges some inline assembly with the code around it: a `prmt` that "
    "spreads signs, `sub.sat`, `set`, and a `sub.u32` from zero.",
    cure="Hide its result and its operand from ptxas.",
    reports=("https://github.com/SemiAnalysisAI/FuzzX",),
    fixed_in_ptxas=(13, 4),
    targets=("cuda",),
    in_gluon=True,
    edits={"ptx": _shield},
)
