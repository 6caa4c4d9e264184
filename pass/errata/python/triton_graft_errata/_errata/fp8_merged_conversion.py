"""ptxas fuses two conversions to fp8 whose results are packed into one word, and then forgets
that the second had other uses: those read a register that nothing has written. What precedes the
conversions decides whether it fuses them, which is how min.NaN came to be blamed.

Whether a pair is both packed and used apart is settled by LLVM, so this looks at the PTX.
"""

import collections
import re

from .._code import replace_all
from .._erratum import Erratum
from .._fp8 import CONVERSION, HALF, NEVER_TRUE, shielded
from .._ptx import Flow

_PACKING = re.compile(r"\{[\s%\w]+,[\s%\w,]+\}|cvt\.u32\.u16[^;]*;")
_LOAD = re.compile(r"\bld\.global[^;[]*\[([^]]*)")


def _shield_shared_pairs(ptx: str) -> tuple[str, list[int]]:
    if "satfinite" not in ptx:
        return ptx, []
    mentions = collections.Counter(HALF.findall(ptx))
    packed = set(HALF.findall(" ".join(_PACKING.findall(ptx))))
    # Behind a mask that is always false, or loads from one address, ptxas finds equal conversions
    # that LLVM did not.
    addresses = _LOAD.findall(ptx)
    hides_equals = bool(NEVER_TRUE.search(ptx)) or len(set(addresses)) < len(addresses)
    # It also peels off a loop's first trip, on which they may all convert one constant.
    foreseeable = Flow(ptx).foreseeable()

    def may_be_constant(conversion: re.Match[str]) -> bool:
        assembly = ptx[ptx.rfind("begin inline asm", 0, conversion.start()) + 1 : conversion.end()]
        return foreseeable.issuperset(set(re.findall(r"%\w+", assembly)) - {conversion[2]})

    edits = (
        (each, shielded(each))
        for each in CONVERSION.finditer(ptx)
        if each[2] in packed and (mentions[each[2]] > 2 or hides_equals or may_be_constant(each))
    )
    return replace_all(ptx, edits)


ERRATUM = Erratum(
    id="fp8-merged-conversion",
    effect="wrong",
    fault="ptxas loses fp8 values that go both into a wide store and elsewhere, such as into a "
    "transposed copy.",
    cure="Keep ptxas from fusing their conversions.",
    reports=("https://github.com/triton-lang/triton/issues/11111",),
    fixed_in_ptxas=(13, 0),
    targets=("cuda",),
    archs=range(89, 1000),
    edits={"ptx": _shield_shared_pairs},
)
