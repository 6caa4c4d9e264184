"""Tells a kernel's first compilation the divisibility of the sizes that its graph was traced with.

That is only a guess at the launches to come, each of which is tested. It travels in the kernel's
source, beside Triton's own hints, and is taken out before Triton sees those.
"""

import contextlib
import sys
from collections.abc import Sequence
from typing import Any

from ..._import_hooks import when_imported
from ..._model import facts
from .. import bodies
from ..permanent import patch
from . import graphs

_SIGNATURES = "torch._inductor.codegen.triton_utils"
_HINT = "graft.example"


def _is_wanted(module: Any) -> bool:
    graph, config = module.V.graph, module.config
    is_stored = config.triton.store_cubin or config.cpp_wrapper
    if is_stored or getattr(graph, "cpp_wrapper", True) or getattr(graph, "aot_mode", True):
        return False
    return "divisibility" in graphs.current().request.snapshot.launch_facts


def _divisor(module: Any, argument: Any) -> int:
    if isinstance(argument, module.SizeArg):
        number = argument.expr
    elif isinstance(argument, module.TensorArg):
        # Even where Inductor does not promise it, an allocation is nearly always aligned.
        number = argument.offset * argument.dtype.itemsize
    else:
        return 1
    sizes = module.V.graph.sizevars
    # Neither adds a guard. Both raise errors of many kinds for what is no whole number.
    hint = getattr(sizes, "optimization_hint", None) or sizes.size_hint
    with contextlib.suppress(Exception):
        return int(facts.measure(int(hint(number, fallback=1)), facts.DIVISIBILITY))
    return 1


def _patch_signatures() -> None:
    module = sys.modules[_SIGNATURES]
    stock = bodies.copy_of(module.config_of)

    def config_of(args: Sequence[Any], **settings: Any) -> Any:
        hints = stock(args, **settings)
        if isinstance(hints, dict) and _is_wanted(module):
            for index, argument in zip(settings.get("indices") or range(len(args)), args):
                known = hints.get((index,), [])
                if "tt.divisibility" not in dict(known) and (by := _divisor(module, argument)) > 1:
                    hints[index,] = [*known, [_HINT, by]]
        return hints

    # Several of Inductor's modules hold the function.
    bodies.replace_body(patch(), module.config_of, config_of, stock)


def take_from(triton_meta: dict[str, Any]) -> dict[tuple[int, ...], int]:
    """Returns the guesses by the parameter's path, and leaves only what Inductor has promised."""
    hints, *rest = triton_meta.get("configs") or [None]
    if not isinstance(hints, dict):
        return {}
    found = {path: dict(each)[_HINT] for path, each in hints.items() if _HINT in dict(each)}
    kept = {path: [it for it in each if it[0] != _HINT] for path, each in hints.items()}
    triton_meta["configs"] = [
        {p: each for p, each in kept.items() if each or p not in found},
        *rest,
    ]
    return found


def install() -> None:
    when_imported(_SIGNATURES, _patch_signatures)
