"""Lost attributes of kernels that another file of the project defines."""

import ast
from collections.abc import Iterator

from ... import _catalog
from ... import _early_catalog as early
from ..module import Finding
from ..project import File
from .kinds import Kind, kind_of

_READ = {
    Kind.KERNEL: {"cache": _catalog.KERNEL_CACHE, **early.KERNEL_MEMBERS},
    Kind.TUNER: early.TUNER_MEMBERS,
}
_NAMES = {name for table in _READ.values() for name in table}


def _kind(file: File, owner: ast.expr) -> Kind | None:
    home, _, leaf = (file.module.dotted(owner) or "").rpartition(".")
    other = file.project.imported_module(home, file.path) if home else None
    bindings = other.bindings.get((other.tree, leaf), []) if other else []
    return kind_of(other, bindings[0]) if other and len(bindings) == 1 else None


def find(file: File) -> Iterator[Finding]:
    module = file.module
    # A file that spells one of these probes for it, and its branches cannot be followed here.
    spelled = {it.value for it in module.nodes if isinstance(it, ast.Constant)}
    if spelled & {"device_caches", "_unsafe_update_src"}:
        return
    for node in (it for it in module.nodes if isinstance(it, ast.Attribute)):
        is_read = isinstance(node.ctx, ast.Load)
        if node.attr in spelled or node.attr not in (_NAMES if is_read else ("src",)):
            continue
        kind = None if module.recovers(node, "AttributeError") else _kind(file, node.value)
        if is_read and kind and (change := _READ.get(kind, {}).get(node.attr)):
            yield Finding(node, f"kernel.{node.attr}", change)
        elif not is_read and kind is Kind.KERNEL:
            yield Finding(node, "assigning kernel.src", _catalog.KERNEL_SOURCE)
