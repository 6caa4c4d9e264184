"""Ways to make a kernel smaller. The model says which of them leave it legal."""

import ast
import contextlib
import functools
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

from . import model
from .case import BOOL, Case, is_float, is_pointer, names_in

#: Gives the smaller kernel. Most are never called, so they are not made in advance.
_Edit = Callable[[], Case]


def _places(node: ast.AST) -> Iterator[tuple[Any, Any, ast.AST]]:
    """Each node below this one, outermost and last first, with the container that holds it."""
    for field, value in reversed(list(ast.iter_fields(node))):
        slots = (
            [(value, x) for x in range(len(value))]
            if type(value) is list
            else [(vars(node), field)]
        )
        for container, key in reversed(slots):
            if isinstance(child := container[key], ast.AST):
                yield container, key, child
                yield from _places(child)


def _without_dead_code(body: str) -> str:
    tree = ast.parse(body)
    while True:
        names = [each for each in ast.walk(tree) if isinstance(each, ast.Name)]
        read = {each.id for each in names if isinstance(each.ctx, ast.Load)}
        for container, key, node in _places(tree):
            targets = getattr(node, "targets", [node.target] if type(node) is ast.AnnAssign else [])
            is_dead = targets and not read & names_in(ast.unparse(targets[0]))
            if is_dead or (isinstance(node, ast.Pass) and len(container) > 1):
                container[key : key + 1] = [] if len(container) > 1 else [ast.Pass()]
                break
        else:
            return ast.unparse(tree)


class _Editor:
    def __init__(self, case: Case) -> None:
        self._case, self._tree = case, ast.parse(case.body)
        self._types = model.run(case, self._tree).types
        self._sizes = {
            node.value.value: ast.unparse(node.target)
            for node in self._tree.body
            if isinstance(node, ast.AnnAssign) and isinstance(node.value, ast.Constant)
        }

    def _replaced(self, container: Any, key: Any, new: Any) -> Case:
        saved = container.copy()
        if type(new) is list:
            container[key : key + 1] = new
            container += [ast.Pass()] * (not container and isinstance(saved[key], ast.stmt))
        else:
            container[key] = ast.parse(new, mode="eval").body if type(new) is str else new
        body = ast.unparse(self._tree)
        container.clear()
        container.extend(saved) if type(container) is list else container.update(saved)
        return self._case.with_(body=_without_dead_code(body))

    def _plain_values(self, dtype: str, shape: tuple[int, ...]) -> Iterator[str]:
        sizes = [self._sizes.get(size, str(size)) for size in shape]
        if not is_pointer(dtype):
            one = True if dtype == BOOL else 1.0 if is_float(dtype) else 1
            yield from ["0", "1"] * (dtype == "int32" and not shape)
            yield f"tl.full([{', '.join(sizes)}], {one}, tl.{dtype})"
        terms = []
        for axis, size in enumerate(sizes):
            index = ", ".join(":" if each == axis else "None" for each in range(len(sizes)))
            lanes = f"tl.arange(0, {size})" + f"[{index}]" * (len(sizes) > 1)
            terms.append(" * ".join([lanes, *sizes[axis + 1 :]]))
        yield from [" + ".join(terms)] * bool(terms and dtype == "int32")
        for name, buffer in self._case.buffers.items():
            if buffer["dtype"] == dtype and name.startswith("src"):
                yield f"tl.load({' + '.join([name, *terms])})"
                break

    def _simpler(self, node: ast.expr) -> Iterator[Any]:
        if isinstance(node, ast.Name) and node.id in self._case.scalars:
            yield str(self._case.scalars[node.id])
        if isinstance(node, ast.Name | ast.Constant):
            return
        kind = self._types.get(node)
        inner = [each for _, _, each in _places(node) if kind and self._types.get(each) == kind]
        yield from inner[:3]
        yield from self._plain_values(*kind) if kind else ()
        if isinstance(node, ast.BinOp):
            yield from (each for each in (node.left, node.right) if each not in inner[:3])
        elif isinstance(node, ast.Call):
            function = ast.unparse(node.func)
            kept = {"tl.load": 1, "tl.store": 2, "tl.dot": 2}.get(function, len(node.args))
            yield from [ast.Call(node.func, node.args[:kept], node.keywords)] * (
                kept < len(node.args)
            )
            for keyword in node.keywords:
                yield ast.Call(node.func, node.args, [x for x in node.keywords if x is not keyword])

    def _coarse(self, node: ast.AST) -> Iterator[Any]:
        if isinstance(node, ast.Expr | ast.Assign | ast.AugAssign | ast.Return):
            is_once = isinstance(node, ast.Assign) and ast.unparse(node.targets[0])[0] in "vx("
            yield from [[]] * (not is_once)
        elif isinstance(node, ast.If):
            yield from ([], node.body, *filter(None, [node.orelse]))
        elif isinstance(node, ast.While):
            yield from ([], node.body)
        elif isinstance(node, ast.For):
            yield from ([], [*ast.parse(f"{ast.unparse(node.target)} = 0").body, *node.body])

    def _renamed(self, old: str, new: str) -> Case:
        tree = ast.parse(self._case.body)
        for node in ast.walk(tree):
            if isinstance(node, ast.Name) and node.id == old and isinstance(node.ctx, ast.Load):
                node.id = new
        return self._case.with_(body=_without_dead_code(ast.unparse(tree)))

    def _of_the_launch(self) -> Iterator[_Edit]:
        case = self._case
        yield functools.partial(case.with_, programs=1)
        for name in case.options:
            rest = {key: value for key, value in case.options.items() if key != name}
            yield functools.partial(case.with_, options=rest)

    def edits(self) -> Iterator[_Edit]:
        """In rough order of how much each removes."""
        places = list(_places(self._tree))
        replace = functools.partial(functools.partial, self._replaced)
        for container, key, node in places:
            yield from (replace(container, key, new) for new in self._coarse(node))
        yield from self._of_the_launch()
        for container, key, node in places:
            if isinstance(node, ast.expr) and not isinstance(getattr(node, "ctx", 0), ast.Store):
                yield from (replace(container, key, new) for new in self._simpler(node))
        for _, _, node in places:
            match node:
                case ast.AnnAssign(value=ast.Constant(value=int() as size)):
                    smaller = dict.fromkeys(x for x in (size // 8, size // 2) if x)
                    yield from (replace(vars(node), "value", str(each)) for each in smaller)
                case ast.Assign(targets=[ast.Name(id=old)], value=ast.Name(id=new)):
                    yield functools.partial(self._renamed, old, new)


def _size(case: Case) -> tuple[float, ...]:
    nodes = list(ast.walk(ast.parse(case.body)))
    sizes = [ast.literal_eval(x.value) for x in nodes if isinstance(x, ast.AnnAssign) and x.value]
    unknowns = sum(isinstance(x, ast.Name) and x.id in case.scalars for x in nodes)
    syntax = sum(isinstance(each, ast.stmt | ast.expr | ast.keyword) for each in nodes)
    return syntax + 2 * unknowns + len(case.options) + case.programs, math.prod(sizes)


def legal(case: Case, start: int) -> Iterator[tuple[int, Case, model.Outcome]]:
    """The smaller kernels, each with its edit's number and its right results."""
    size = _size(case)
    for number, edit in itertools.islice(enumerate(_Editor(case).edits()), start, None):
        with contextlib.suppress(model.Illegal):
            if _size(smaller := edit()) < size:
                yield number, smaller, model.run(smaller)


def without_unused_arguments(case: Case) -> Case:
    used = names_in(case.body)
    descriptors = {name: each for name, each in case.descriptors.items() if name in used}
    used |= {each["buffer"] for each in descriptors.values()}
    return case.with_(
        buffers={name: each for name, each in case.buffers.items() if name in used},
        scalars={name: each for name, each in case.scalars.items() if name in used},
        descriptors=descriptors,
    )
