"""The names that left their module, of which the record knows, and a few that are gone."""

import functools
import pkgutil
from collections.abc import Callable
from typing import Any

import triton
import triton.language as tl
from triton.backends.compiler import BaseBackend

from ... import _recent_catalog as recent
from ... import _releases, _restore
from ..._frontend import CONTEXT


def _promote_bfloat16_to_float32(t: Any, _semantic: Any = None, _builder: Any = None) -> Any:
    context = {CONTEXT: _semantic} if _builder is None else {"_builder": _builder}
    return t.to(tl.float32, **context) if t.dtype == tl.bfloat16 else t


def _path_to_binary(binary: str) -> tuple[str, str]:
    tool = getattr(triton.knobs.nvidia, binary.replace("-", "_"))
    return tool.path, tool.version


def _get_arg_specialization(backend: Any, value: Any, kind: str, **how: Any) -> Any:
    return getattr(backend, f"get_{kind}_specialization")(value, **how)


def _arch() -> str:
    return str(triton.runtime.driver.active.get_current_target().arch)


def _is_hip(*prefixes: str) -> Callable[[], bool]:
    return lambda: _arch().startswith(prefixes)


_OURS = {
    "_promote_bfloat16_to_float32": _promote_bfloat16_to_float32,
    "_path_to_binary": _path_to_binary,
    "get_arch": _arch,
    "is_hip_mi200": _is_hip("gfx90a"),
    "is_hip_mi300": _is_hip("gfx94"),
    "is_hip_mi350": _is_hip("gfx950"),
    "is_hip_gfx11": _is_hip("gfx11"),
    "is_hip_gfx12": _is_hip("gfx12"),
}
vars(_promote_bfloat16_to_float32)["__triton_builtin__"] = True


def _provide(module: str, leaf: str) -> Any:
    name = f"{module}.{leaf}"
    if name in recent.REWRITTEN:
        return _OURS[leaf]
    change = recent.lookup(name)
    return pkgutil.resolve_name(change.renamed_to) if change and change.renamed_to else None


def install(patch: Any) -> None:
    kept = (name for name, (_, new) in _releases.removed().items() if new)
    homes = {it.rpartition(".")[0] for it in (*kept, *recent.RENAMED, *recent.REWRITTEN)}
    for home in filter(_releases.is_module, homes):
        provide = functools.partial(_provide, home)
        patch.when_imported(home, functools.partial(_restore.provide, patch, home, provide))
    changes = {name.rpartition(".")[2]: it for name, it in recent.REWRITTEN.items()}
    if not hasattr(tl.dtype, "is_tuple"):
        _restore.members(patch, tl.dtype, changes, is_tuple=lambda dtype: lambda: False)
    if not hasattr(BaseBackend, "get_arg_specialization"):
        _restore.members(
            patch,
            BaseBackend,
            changes,
            get_arg_specialization=lambda it: functools.partial(
                _get_arg_specialization, it or BaseBackend
            ),
        )
