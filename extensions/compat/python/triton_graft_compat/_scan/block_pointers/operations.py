"""Reads the calls that make, move and use a block pointer."""

import ast
from dataclasses import dataclass

from .kernels import Declined, Kernels, bind, is_none, parameters_of, shown

_MAKE = ("base", "shape", "strides", "offsets", "block_shape", "order")
_HINTS = ("cache_modifier", "eviction_policy")
PARAMETERS = {
    "advance": ("base", "offsets"),
    "load": ("pointer", "mask", "other", "boundary_check", "padding_option", *_HINTS, "volatile"),
    "store": ("pointer", "value", "mask", "boundary_check", *_HINTS),
}
_SEQUENCES = ast.Tuple | ast.List
# What hosts call the tuples that describe a tensor.
_HOST_TUPLES = ("shape", "size", "stride", "strides", "tuple")

Dimensions = tuple[int, ...]


@dataclass(frozen=True)
class Make:
    base: ast.expr
    shape: list[ast.expr]
    strides: list[ast.expr]
    offsets: list[ast.expr]
    block_shape: list[ast.expr]


@dataclass(frozen=True)
class Choice:
    """A `boundary_check` that a constexpr chooses."""

    test: ast.expr
    chosen: "Dimensions | Choice"
    otherwise: "Dimensions | Choice"


def alternatives(check: Dimensions | Choice) -> list[Dimensions]:
    if isinstance(check, Choice):
        return alternatives(check.chosen) + alternatives(check.otherwise)
    return [check]


def integer(node: ast.expr) -> int | None:
    match node:
        case ast.Constant(value=int(value)):
            return value
    return None


def parameters(kernels: Kernels, call: ast.Call) -> tuple[str, ...]:
    """Those of an advance, a load or a store that stand between its brackets."""
    return PARAMETERS[kernels.operation(call) or ""][bool(kernels.receiver(call)) :]


def arguments(kernels: Kernels, call: ast.Call) -> dict[str, ast.expr]:
    """Those of an advance, a load or a store. The first is under "pointer"."""
    bound = bind(call, parameters(kernels, call))
    pointer = kernels.receiver(call) or bound.get("pointer") or bound.get("base")
    if pointer is None:
        raise Declined(call, f"{shown(call.func)} is given no pointer")
    return bound | {"pointer": pointer}


def require_pure(kernels: Kernels, *operands: ast.expr) -> None:
    for effect in filter(None, map(kernels.effect, operands)):
        raise Declined(
            effect, f"{shown(effect)} may have an effect, and would be moved or repeated"
        )


def _values(kernels: Kernels, name: ast.Name) -> list[ast.expr | None]:
    """What a variable or a global may have been given; None stands for anything."""
    definitions = kernels.flow(name).sources(name) or kernels.module.bound(name.id, name)
    values = [kernels.assigned(it) for it in definitions]
    for index, value in enumerate(values):
        if isinstance(value, ast.Call) and kernels.module.is_language(value.func, "constexpr"):
            values[index] = value.args[0] if value.args else None
    return values or [None]


def _passed(kernels: Kernels, name: ast.Name) -> list[ast.expr]:
    """What this file's launches and calls give for a parameter."""
    function, module = kernels.function(name), kernels.module
    names, passed = [it.arg for it in parameters_of(function)], []
    for read in module.reads(function.name, function) if name.id in names else ():
        call = next((it for it in module.lineage(read) if isinstance(it, ast.Call)), None)
        if call and not any(isinstance(it, ast.Starred) for it in call.args):
            passed += call.args[names.index(name.id) :][:1]
        passed += [it.value for it in getattr(call, "keywords", ()) if it.arg == name.id]
    return passed


def _is_tuple(kernels: Kernels, node: ast.expr) -> bool | None:
    """None if the source does not tell."""
    if not isinstance(node, ast.Name):
        if isinstance(node, ast.Attribute | ast.Subscript | ast.IfExp) or kernels.helper(node):
            return None
        return isinstance(node, _SEQUENCES)
    module, values = kernels.module, _values(kernels, node)
    for read in module.reads(node.id, node) if len(module.bound(node.id, node)) == 1 else ():
        match module.parent[read]:
            case ast.Subscript(value=value) if value is read:
                return True
            case ast.BinOp() | ast.UnaryOp():
                return False
    for value in _passed(kernels, node):
        called = value.func if isinstance(value, ast.Call) and not value.args else value
        if isinstance(value, _SEQUENCES) or getattr(called, "attr", None) in _HOST_TUPLES:
            return True
        if isinstance(value, ast.Constant | ast.BinOp):
            return False
    kinds = {
        _is_tuple(kernels, it) if it and not isinstance(it, ast.Name) else None for it in values
    }
    return kinds.pop() if len(kinds) == 1 else None


def is_bracketed(kernels: Kernels, node: ast.expr) -> bool:
    """As in `(n)`, a tuple that lacks its comma."""
    source = kernels.module.source
    start, end, outer = source.start(node), source.end(node), kernels.module.parent[node]
    if isinstance(outer, ast.Call) and source.end(outer) == end + 1:
        return False
    return source.data[start - 1 : start] + source.data[end : end + 1] == b"()"


def _indexable(kernels: Kernels, node: ast.expr) -> ast.expr:
    """Triton 3.3 cannot index a constexpr, and in the interpreter one has no `value`."""
    if not isinstance(node, ast.Name):
        return node
    sources = kernels.flow(node).sources(node)
    declarations = (it if isinstance(it, ast.arg) else kernels.module.parent[it] for it in sources)
    if sources and not any(getattr(it, "annotation", None) for it in declarations):
        return node
    wrapper = ast.Attribute(
        ast.Name(kernels.language(node)[0], ast.Load()), "constexpr", ast.Load()
    )
    return ast.Attribute(ast.Call(wrapper, [node], []), "value", ast.Load())


def _entries(
    kernels: Kernels, node: ast.expr, rank: int, among_scalars: bool = False
) -> list[ast.expr]:
    if isinstance(node, _SEQUENCES):
        if len(node.elts) != rank or any(isinstance(it, ast.Starred) for it in node.elts):
            raise Declined(node, f"{shown(node)} is not a list of {rank} entries")
        return node.elts
    among_scalars |= is_bracketed(kernels, node)
    if isinstance(node, ast.IfExp):
        arms = (_entries(kernels, it, rank, among_scalars) for it in (node.body, node.orelse))
        return [ast.IfExp(node.test, *pair) for pair in zip(*arms)]
    is_tuple = rank > 1 or _is_tuple(kernels, node)
    if is_tuple is None and not among_scalars:
        raise Declined(node, f"{shown(node)} may be a tuple or a scalar")
    if not is_tuple:
        return [node]
    return [
        ast.Subscript(_indexable(kernels, node), ast.Constant(it), ast.Load()) for it in range(rank)
    ]


def _length(kernels: Kernels, node: ast.expr | None) -> int | None:
    if isinstance(node, ast.Name) and len(values := _values(kernels, node)) == 1:
        node = values[0]
    if isinstance(node, _SEQUENCES) and not any(isinstance(it, ast.Starred) for it in node.elts):
        return len(node.elts)
    return None


def make(kernels: Kernels, call: ast.Call) -> Make:
    bound = bind(call, _MAKE)
    if len(bound) != len(_MAKE):
        raise Declined(call, "tl.make_block_ptr lacks an argument")
    # The base and the offsets are still computed once each, but not in the same order.
    once = {bound["base"], *getattr(bound["offsets"], "elts", ())}
    operands = [part for it in bound.values() for part in getattr(it, "elts", [it])]
    active = [it for it in operands if kernels.effect(it) or kernels.reads_memory(it)]
    if len(active) > 1 or not once.issuperset(active):
        require_pure(kernels, *active)
    lists = [bound[it] for it in _MAKE[1:]]
    has_scalar = any(integer(it) is not None for it in lists)
    rank = 1 if has_scalar else next(filter(None, (_length(kernels, it) for it in lists)), None)
    if rank is None:
        raise Declined(call, "its number of dimensions is not written out")
    return Make(bound["base"], *(_entries(kernels, it, rank, has_scalar) for it in lists[:-1]))


def steps(kernels: Kernels, call: ast.Call, rank: int) -> dict[int, ast.expr]:
    """How far an advance goes in each dimension that it moves in."""
    offsets = arguments(kernels, call).get("offsets")
    if offsets is None:
        raise Declined(call, "the advance has no offsets")
    require_pure(kernels, offsets)
    return {at: it for at, it in enumerate(_entries(kernels, offsets, rank)) if integer(it) != 0}


def checked(kernels: Kernels, node: ast.expr | None, rank: int) -> Dimensions | Choice:
    """The dimensions that a `boundary_check` names."""
    if node is None or is_none(node):
        return ()
    if isinstance(node, ast.IfExp):
        require_pure(kernels, node.test)
        return Choice(node.test, *(checked(kernels, it, rank) for it in (node.body, node.orelse)))
    if integer(node) is not None:
        raise Declined(
            node, "its boundary_check is a number, and 0 checks nothing, which may be a bug"
        )
    values = _values(kernels, node) if isinstance(node, ast.Name) else [node]
    if len(values) != 1 or not isinstance(values[0], _SEQUENCES):
        raise Declined(node, f"its boundary_check, {shown(node)}, is not written out")
    dimensions = [integer(it) for it in values[0].elts]
    if not all(it in range(rank) for it in dimensions):
        raise Declined(node, f"its boundary_check, {shown(node)}, is not a list of its dimensions")
    return tuple(it for it in range(rank) if it in dimensions)
