"""Puts marks into the syntax tree of each function that is compiled for coverage."""

import ast
import functools
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import triton
import triton.language as tl

from triton_graft import Patch, language

from ._copies import Place, find_original, is_inductors

#: In an arc, this line stands for the function's entry or exit. The `def` is line 1.
OUTSIDE = 0

Arc = tuple[int, int]
Taker = Callable[[list[Arc]], object]

_TRITON = Path(triton.__file__).parent


def _emit(original: Place | None, arcs: list[Arc]) -> None:
    """lib/Prepare/PlaceMarks.cpp knows this call by its symbol."""
    builder = language.current_builder()
    assert builder is not None
    # The node has no line of its own, so this is the line of the `def`.
    file, line = builder.lines[0]
    if original and is_inductors(file):
        file, line = original
    if _TRITON not in Path(file).parents:
        text, zero = json.dumps([file, line, arcs]), builder.call(tl.full, (), 0, tl.int64)
        symbols = {(tl.int64,): ("__graft_mark", tl.int64)}
        builder.call(tl.core.extern_elementwise, text, "", [zero], symbols, False)


def _statement(action: Callable[[], object]) -> ast.stmt:
    """It calls `action` when it is compiled."""
    return ast.Expr(language.Computed(action))


def _contains(statement: ast.stmt, kind: type) -> bool:
    return any(isinstance(node, kind) for node in ast.walk(statement) if node is not statement)


def _marked(
    source: int, statements: list[ast.stmt], after: int, take: Taker, emit: Taker
) -> list[ast.stmt]:
    """For a body that is entered from the line `source`, and left for the line `after`."""
    run = [(source, statements[0].lineno if statements else after)]
    return [
        _statement(functools.partial(take, run)),
        *_continued(run, statements, after, take, emit),
    ]


def _continued(
    run: list[Arc], statements: list[ast.stmt], after: int, take: Taker, emit: Taker
) -> Iterator[ast.stmt]:
    """`run` has the arcs of the last mark, which all are passed if the mark is."""
    successors = [each.lineno for each in statements[1:]] + [after]
    for statement, successor in zip(statements, successors):
        line = statement.lineno
        yield statement
        if isinstance(statement, ast.Return):
            run.append((line, OUTSIDE))
            return
        if isinstance(statement, ast.If):
            statement.body = _marked(line, statement.body, successor, take, emit)
            statement.orelse = _marked(line, statement.orelse, successor, take, emit)
        elif isinstance(statement, (ast.For, ast.While)):
            statement.body = _marked(line, statement.body, line, take, emit)
        elif isinstance(statement, ast.With):
            yield from _mark_block(run, statement, successor, emit)
        else:
            run.append((line, successor))
        if _contains(statement, ast.Return):
            yield _statement(functools.partial(take, run := []))
        if isinstance(statement, (ast.For, ast.While)):
            run.append((line, successor))


def _mark_block(run: list[Arc], block: ast.With, after: int, emit: Taker) -> Iterator[ast.stmt]:
    """Its body always runs. Gives what must follow it."""
    run.append((block.lineno, block.body[0].lineno))
    if not _contains(block, ast.With):
        block.body = list(_continued(run, block.body, after, emit, emit))
        return

    # One that holds blocks, as `tlx.async_tasks` does, may allow no op between them. So its own
    # branches are those of constants, and are marked after it.
    taken: list[Arc] = []

    def emit_taken() -> None:
        emit(taken)
        taken.clear()

    block.body = list(_continued(run, block.body, after, taken.extend, emit))
    yield _statement(emit_taken)


def _mark_function(builder: language.Builder, function: ast.FunctionDef) -> Any:
    if getattr(builder.options, "cpu_coverage", False):
        has_docstring = ast.get_docstring(function, clean=False) is not None
        emit = functools.partial(_emit, find_original(function))
        function.body = _marked(OUTSIDE, function.body[has_docstring:], OUTSIDE, emit, emit)
    return NotImplemented


@functools.cache
def mark_functions() -> None:
    """From now on, in every kernel that has the option `cpu_coverage`."""
    language.wrap_syntax(Patch(), ast.FunctionDef, _mark_function)
