"""Arguments of Triton's functions that were dropped, renamed or moved."""

import ast
import re
from collections.abc import Iterator
from typing import Any

from ... import _early_catalog as early
from ..._break import Break
from ..module import Finding, Module
from .kinds import triton_name

_KEYWORDS: dict[str, dict[str, Break]] = {
    "do_bench": {
        **dict.fromkeys(early.BENCH_OPTIONS, early.BENCH_OPTION),
        "percentiles": early.BENCH_PERCENTILES,
    },
    "Benchmark": {"color": early.BENCH_OPTION},
    "Config": dict.fromkeys(early.CONFIG_OPTIONS, early.CONFIG_OPTION),
    "compile": {"signature": early.COMPILE},
    "jit": {"interpret": early.INTERPRET},
}


def _literal(call: ast.Call, position: int) -> Any:
    """The constant at a position that no `*` makes uncertain."""
    given = call.args[: position + 1]
    if len(given) <= position or any(isinstance(it, ast.Starred) for it in given):
        return None
    return given[-1].value if isinstance(given[-1], ast.Constant) else None


def _takes_three_times(module: Module, call: ast.Call) -> bool:
    """Triton 2.0's do_bench gave three percentiles unless it was told otherwise."""
    options = {it.arg for it in call.keywords}
    if len(call.args) > 4 or options & {None, "quantiles", "percentiles", "return_mode"}:
        return False
    outer = module.parent[call]
    if any(isinstance(it, ast.Starred) for it in call.args):
        return False
    if isinstance(outer, ast.Assign):
        return isinstance(outer.targets[0], ast.Tuple)
    return isinstance(outer, ast.Subscript) and outer.value is call


def _reordered(module: Module, call: ast.Call, name: str | None) -> Break | None:
    def is_flag(position: int) -> bool:
        return isinstance(_literal(call, position), bool)

    if name == "dot" and (is_flag(2) or is_flag(3)):
        return early.DOT_ORDER
    if getattr(call.func, "attr", None) == "to" and is_flag(1) and module.in_kernel(call):
        return early.CAST_ORDER
    if name == "do_bench" and is_flag(5):
        return early.BENCH_ORDER
    if name == "do_bench_cudagraph" and isinstance(_literal(call, 3), str):
        return early.BENCH_ORDER
    if name == "Config" and (
        is_flag(4) or any(isinstance(it, ast.Lambda) for it in call.args[3:4])
    ):
        return early.CONFIG_HOOK
    return None


def in_call(module: Module, call: ast.Call) -> Iterator[Finding]:
    name = triton_name(module, call.func)
    for keyword in call.keywords:
        if change := _KEYWORDS.get(name or "", {}).get(keyword.arg or ""):
            yield Finding(keyword, f"{name}({keyword.arg}=)", change)
    if change := _reordered(module, call, name):
        yield Finding(call, f"the old order of the arguments of {name or '.to'}", change)
    if name in ("get_cache_manager", "get_dump_manager", "get_override_manager"):
        for key in (
            getattr(it, "value", None) for it in (*call.args, *(it.value for it in call.keywords))
        ):
            if isinstance(key, str) and not re.fullmatch(r"(\s*[0-9a-fA-F]{2})*\s*", key):
                yield Finding(call, "a cache key that is not hexadecimal", early.CACHE_KEY)
    if name == "do_bench" and _takes_three_times(module, call):
        yield Finding(call, "taking three times from do_bench", early.BENCH_RESULT)
