"""ptxas overlooks that a `wgmma` writes its accumulator. Once it has unrolled a loop, each trip
computes from the same registers, and so it may keep the first trip's result for the others.
"""

import re

from .._code import replace_all
from .._erratum import Erratum
from .._ptx import LABEL, find_loops

_DOT = re.compile(r"wgmma\.mma_async\S*\s+\{([^}]*)\}[^;]*;")
_COMMENT = re.compile(r"//.*")
_REGISTER = re.compile(r"%[rf]\d+")


def _reads_a_result(loop: str) -> bool:
    """A loop that only accumulates names those registers nowhere else."""
    results = set(_REGISTER.findall(",".join(set(_DOT.findall(loop)))))
    return bool(results) and not results.isdisjoint(
        _REGISTER.findall(_COMMENT.sub("", _DOT.sub("", loop)))
    )


def _keep_loops(ptx: str) -> tuple[str, list[int]]:
    labels, dots = {}, []
    for start, end in find_loops(ptx) if "wgmma.mma_async" in ptx else ():
        if _reads_a_result(ptx[start:end]):
            # Its header need not be the first of its blocks.
            labels.update({each.start(): each for each in LABEL.finditer(ptx, start, end)})
            dots.append(ptx.index("wgmma.mma_async", start))
    edits = [(each, f'{each[0]} .pragma "nounroll";') for each in labels.values()]
    return replace_all(ptx, edits)[0], dots


ERRATUM = Erratum(
    id="unrolled-dot",
    effect="wrong",
    fault="ptxas unrolls a short loop, and uses the result of one trip's dot for the next trip's.",
    cure="Tell it not to unroll a loop that reads a dot's result.",
    reports=(),
    targets=("cuda",),
    archs=range(90, 91),
    in_gluon=True,
    edits={"ptx": _keep_loops},
)
