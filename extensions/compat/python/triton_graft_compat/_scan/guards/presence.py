"""Whether a release of Triton has a name, which need not be the installed release."""

import inspect
from importlib.machinery import PathFinder
from typing import Any

import triton

from ... import _catalog, _releases
from ..._releases import number

# The record leaves out the extension module.
ADDED = {"triton._C.libtriton.native_specialize_impl": "3.6"}
_ABSENT = object()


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
    """None if neither the record, the catalog nor the installed release can tell."""
    if (recorded := _releases.has(name, release)) is not None:
        return recorded
    target, parts = number(release), name.split(".")
    listed = False
    for prefix in (".".join(parts[:length]) for length in range(2, len(parts) + 1)):
        change = _catalog.lookup(prefix)
        if target < number(ADDED.get(prefix, release)):
            return False
        if change and target >= number(change.since):
            return False
        listed = listed or bool(change) or prefix in ADDED
    if _catalog.lookup(name) or name in ADDED:
        return True
    # Apart from what the catalog lists, names come and do not go.
    present, installed = _is_installed(name), number(triton.__version__)
    if installed == target or (
        installed < target if present else installed > target and not listed
    ):
        return present
    # What a listed module holds cannot be seen from a release that lacks the module.
    return True if listed and not present else None
