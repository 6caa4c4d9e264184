"""Which assignments each read of a kernel's variable may see."""

import ast
from collections import defaultdict

# For each variable, the parameters and assignment targets whose value it may hold.
_State = dict[str, frozenset[ast.AST]]
_UNSUPPORTED = ("Break", "Continue", "Global", "Match", "Nonlocal", "Try", "TryStar")


def _join(first: _State, second: _State) -> _State:
    joined = first | second
    for name in first.keys() & second.keys():
        joined[name] = first[name] | second[name]
    return joined


def position(node: ast.AST) -> tuple[int, int]:
    return getattr(node, "lineno", 0), getattr(node, "col_offset", 0)


class Flow:
    """Any branch may be taken, and any loop may run any number of times."""

    def __init__(self, function: ast.FunctionDef) -> None:
        self._sources: dict[ast.AST, set[ast.AST]] = defaultdict(set)
        self._reads: dict[ast.AST, set[ast.Name]] = defaultdict(set)
        self._left_by_loop: dict[ast.AST, _State] = {}
        #: A statement that Triton does not compile, and whose flow is not followed.
        self.unsupported = next(
            (it for it in ast.walk(function) if type(it).__name__ in _UNSUPPORTED), None
        )
        parameters = (it for it in ast.walk(function.args) if isinstance(it, ast.arg))
        self._block(function.body, {it.arg: frozenset([it]) for it in parameters})

    def sources(self, read: ast.AST) -> list[ast.AST]:
        """Empty for a global. The target of `+=` is a read too."""
        return sorted(self._sources.get(read, ()), key=position)

    def reads(self, definition: ast.AST) -> list[ast.Name]:
        return sorted(self._reads.get(definition, ()), key=position)

    def _read(self, name: ast.Name, state: _State) -> None:
        for definition in state.get(name.id, ()):
            self._sources[name].add(definition)
            self._reads[definition].add(name)

    def _run(self, node: ast.AST, state: _State) -> None:
        names = [it for it in ast.walk(node) if isinstance(it, ast.Name)]
        for name in names:
            if not isinstance(name.ctx, ast.Store):
                self._read(name, state)
        if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            self._read(node.target, state)
        is_sure = not any(
            isinstance(it, ast.comprehension | ast.NamedExpr) for it in ast.walk(node)
        )
        for name in (it for it in names if isinstance(it.ctx, ast.Store)):
            kept = frozenset() if is_sure else state.get(name.id, frozenset())
            state[name.id] = kept | {name}

    def _loop(self, loop: ast.For | ast.While, state: _State) -> _State:
        def iterate(entry: _State) -> _State:
            self._run(loop.target if isinstance(loop, ast.For) else loop.test, entry)
            return self._block(loop.body, entry)

        if isinstance(loop, ast.For):
            self._run(loop.iter, state)
        if loop not in self._left_by_loop:
            self._left_by_loop[loop] = iterate({})
        state = _join(state, self._left_by_loop[loop])
        iterate(dict(state))
        return self._block(loop.orelse, state)

    def _block(self, body: list[ast.stmt], state: _State) -> _State:
        for statement in body:
            if isinstance(statement, ast.If):
                self._run(statement.test, state)
                arms = (self._block(it, dict(state)) for it in (statement.body, statement.orelse))
                state = _join(*arms)
            elif isinstance(statement, ast.For | ast.While):
                state = self._loop(statement, state)
            elif isinstance(statement, ast.With):
                for item in statement.items:
                    self._run(item, state)
                state = self._block(statement.body, state)
            else:
                self._run(statement, state)
        return state
