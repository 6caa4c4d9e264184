import collections
import itertools
from typing import Any

import triton

from triton_graft import Patch

from .._erratum import Erratum

_counters: dict[str, Any] = collections.defaultdict(itertools.count)


def _numbered(stock: Any, function: Any) -> str:
    """A launch's key has the text of each constant."""
    text: str = stock(function)
    if "_graft_number" not in vars(function):
        function._graft_number = next(_counters[text])
    return f"{text}_{function._graft_number}" if function._graft_number else text


def _patch(patch: Patch) -> None:
    patch.wrap(triton.JITFunction, "__repr__", _numbered)


ERRATUM = Erratum(
    id="function-arguments",
    effect="wrong",
    fault="A launch takes two functions that have one name for the same `constexpr`.",
    cure="Number them.",
    reports=(),
    fixed_in=(3, 6),
    targets=None,
    patch=_patch,
)
