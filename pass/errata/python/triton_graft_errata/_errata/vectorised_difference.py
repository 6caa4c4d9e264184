"""To put a sum and a difference into one vector, LLVM writes `x + 5` as `x - -5`, or the reverse.
It keeps the promise that the result does not wrap as an unsigned number, which is now false.
"""

import re

from .._code import replace_all
from .._erratum import Erratum

_PROMISE = re.compile(r" nuw((?: nsw)? <\d+ x i\d+> )(.*)")
#: An instruction that works on a vector of integers.
_STEP = re.compile(r"\n +(%[\w.]+) = [a-z ]+ (<\d+ x i.*)")
_VALUE = re.compile(r"%[\w.]+")
_NEGATIVE = re.compile(r"\bi\d+ -\d")


def _drop_promises(llir: str) -> tuple[str, list[int]]:
    promises = [
        it for it in _PROMISE.finditer(llir) if llir.endswith(("add", "sub"), 0, it.start())
    ]
    steps: dict[str, str] = {}
    for name, operands in _STEP.findall(llir) if promises else ():
        # Each function numbers its values anew.
        steps[name] = steps.get(name, "") + operands

    def holds_a_negative(operands: str) -> bool:
        texts, seen = [operands], set[str]()
        for text in texts:
            if _NEGATIVE.search(text):
                return True
            texts += [steps.get(it, "") for it in set(_VALUE.findall(text)) - seen]
            seen.update(_VALUE.findall(text))
        return False

    return replace_all(llir, ((it, it[1] + it[2]) for it in promises if holds_a_negative(it[2])))


ERRATUM = Erratum(
    id="vectorised-difference",
    effect="wrong",
    fault="LLVM loses terms of an index if it puts sums and differences into one vector, as in a "
    "mask of `row - column + 3 * column`.",
    cure="Drop its claim that they do not wrap.",
    reports=(),
    since=(3, 4),
    in_gluon=True,
    edits={"llir": _drop_promises},
)
