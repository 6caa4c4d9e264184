"""ptxas merges neighbouring 16-bit stores whose alignment it can tell from a wider access. If they
hold the low halves of loaded words, it shrinks those registers, and the load misses them. Taking
the half by `mov` in place of `cvt` is the same to the GPU, and ptxas gets that right.
"""

import re

from .._code import TRUNCATION, replace_all, statements
from .._erratum import Erratum

_STORE = re.compile(
    r"((?:@!?%\w+\s+)?st\.[\w.:]+(?<!\.v\d)\.[bsu]16\s+\[[^]]*\],)[\s{]*(%\w+)[\s}]*;"
)
#: What a load writes, and all lists, since other instructions have several results too.
_LOADED = re.compile(r"\bld\.\S+\s+(?:\{\s*%r\d+\s*\}|%r\d+)|\{[\s%\w]+,[\s%\w,]+\}")
_WORD = re.compile(r"%r\d+")


def _unpack_stored_halves(ptx: str) -> tuple[str, list[int]]:
    stores = statements(_STORE, ptx, "st.")
    if len(stores) < 2:
        return ptx, []
    stored = {store[2] for store in stores}
    halves = [each for each in TRUNCATION.finditer(ptx) if each[1] in stored]
    if not halves and not any(map(_WORD.fullmatch, stored)):
        return ptx, []
    loaded = set(_WORD.findall(" ".join(_LOADED.findall(ptx))))
    edits = [
        (each, f"mov.b32 {{{each[1]}, _}}, {each[2]};") for each in halves if each[2] in loaded
    ] + [
        (each, f"{{ .reg .b16 low; mov.b32 {{low, _}}, {each[2]}; {each[1]} low; }}")
        for each in stores
        if each[2] in loaded
    ]
    return replace_all(ptx, edits if len(edits) > 1 else [])


ERRATUM = Erratum(
    id="merged-short-stores",
    effect="wrong",
    fault="ptxas loses loaded values as it merges their neighbouring 16-bit stores.",
    cure="Take their halves by another instruction.",
    reports=(),
    fixed_in_ptxas=(13, 0),
    targets=("cuda",),
    in_gluon=True,
    edits={"ptx": _unpack_stored_halves},
)
