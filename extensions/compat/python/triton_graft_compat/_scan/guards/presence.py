"""Whether a release of Triton has a name, which need not be the installed release."""

import inspect
from importlib.machinery import PathFinder
from typing import Any

import triton

from ... import _catalog
from ..._catalog import TL

# The first supported release with each name that code probes for, to choose between old and new.
ADDED = {
    f"{TL}.extra.libdevice": "3.3",
    f"{TL}.extra.cuda.libdevice": "3.3",
    "triton.knobs": "3.4",
    "triton.tools.tensor_descriptor": "3.4",
    f"{TL}.semantic.TritonSemantic": "3.4",
    **{
        f"{home}.{name}": "3.4"
        for home in (TL, f"{TL}.core")
        for name in ("make_tensor_descriptor", "tensor_descriptor")
        + ("constexpr_function", "async_task")
    },
    "triton.constexpr_function": "3.5",
    "triton.runtime.cache.triton_key": "3.5",
    "triton._C.libtriton.native_specialize_impl": "3.6",
}
# These outlive their feature: they are there, and fail when called.
HUSKS = {f"{TL}.make_block_ptr", f"{TL}.core.make_block_ptr", f"{TL}.core.advance"}
_ABSENT = object()


def _number(release: str) -> tuple[int, ...]:
    return tuple(map(int, release.split(".")[:2]))


def _is_installed(name: str) -> bool | None:
    """Looks without importing, and past the shims."""
    owner: Any = triton
    _, *parts = name.split(".")
    for depth, part in enumerate(parts, 1):
        if not inspect.ismodule(owner) and not inspect.isclass(owner):
            return None
        member = inspect.getattr_static(owner, part, _ABSENT)
        if member is _ABSENT:
            if not PathFinder.find_spec(part, vars(owner).get("__path__", [])):
                return False
            return True if depth == len(parts) else None
        owner = member
    return True


def has(name: str, release: str) -> bool | None:
    """None if neither the catalog nor the installed release can tell."""
    target, parts = _number(release), name.split(".")
    listed = False
    for prefix in (".".join(parts[:length]) for length in range(2, len(parts) + 1)):
        change = _catalog.lookup(prefix)
        if target < _number(ADDED.get(prefix, release)):
            return False
        if change and target >= _number(change.since) and prefix not in HUSKS:
            return False
        listed = listed or bool(change) or prefix in ADDED
    if _catalog.lookup(name) or name in ADDED or name in ("triton", TL):
        return True
    # Apart from what the catalog lists, names come and do not go.
    present, installed = _is_installed(name), _number(triton.__version__)
    if installed == target or (
        installed < target if present else installed > target and not listed
    ):
        return present
    # What a listed module holds cannot be seen from a release that lacks the module.
    return True if listed and not present else None
