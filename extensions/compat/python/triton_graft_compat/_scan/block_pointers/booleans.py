"""Whether a kernel could tell a block of booleans from a block of bytes.

Up to Triton 3.7, and with compat, a block pointer to booleans acts as one to int8, where
`True + True` is 2. A plain pointer gives int1, where it is 0. The source does not say what a
pointer points to, so the rewrite adds a conversion wherever the difference could show.
"""

import ast
import functools
from collections import defaultdict

from . import operations
from .floats import CONVERTING, REARRANGING, Floats
from .kernels import Kernels
from .webs import Web

_MAX_VISITS = 100


class Booleans:
    def __init__(self, kernels: Kernels) -> None:
        self.kernels, self.module, self.floats = kernels, kernels.module, Floats(kernels)
        self._numeric_loads = functools.cache(self._find_numeric_loads)

    def could_show(self, web: Web) -> bool:
        if all(map(self._points_to_numbers, web.makes)):
            return False
        for query in web.type_queries:
            conversion = self.kernels.call_with(query)
            is_stored = conversion and self.kernels.call_with(conversion) in web.accesses
            if not is_stored and not self._is_refused(query):
                return True
        return not all(map(self._is_alike, web.accesses))

    def _is_alike(self, access: ast.Call) -> bool:
        if self.kernels.operation(access) == "load":
            return self._is_refused(access) or self._is_harmless(access, set())
        value = operations.arguments(self.kernels, access).get("value")
        while value and not isinstance(value, ast.Compare) and not self.floats.holds(value):
            if not isinstance(value, ast.Call) or self.kernels.operation(value) not in CONVERTING:
                return False
            value = next(iter(self.floats.operands(value)), None)
        return value is not None

    def _branches(self, node: ast.AST) -> set[ast.AST]:
        """The arms around a node. A constexpr may keep any of them from being compiled."""
        arms: set[ast.AST] = set()
        for inner in self.module.lineage(node):
            outer = self.module.parent.get(inner)
            if isinstance(outer, ast.If) and inner is not outer.test:
                arms.add(outer.body[0] if inner in outer.body else outer.orelse[0])
            elif isinstance(outer, ast.IfExp):
                arms.add(inner)
        return arms

    def _tensors(self, pointer: ast.expr) -> frozenset[ast.AST]:
        """The parameters, and anything not understood, that an address may start from."""
        kernels, found = self.kernels, set[ast.AST]()
        pending: list[ast.AST] = [pointer]
        for node in pending:
            onward: list[ast.AST] = []
            if isinstance(node, ast.BinOp):
                onward += [node.left, node.right] * isinstance(node.op, ast.Add | ast.Sub)
            elif isinstance(node, ast.Name) and (sources := kernels.flow(node).sources(node)):
                onward += sources
                update = self.module.parent[node]
                onward += [update.value] if isinstance(update, ast.AugAssign) else []
            elif isinstance(node, ast.Name) and (value := kernels.assigned(node)):
                onward.append(value)
            elif isinstance(node, ast.Call) and kernels.operation(node) == "make_block_ptr":
                onward += node.args[:1] or [it.value for it in node.keywords if it.arg == "base"]
            elif not isinstance(node, ast.Constant) and kernels.operation(node) != "program_id":
                found.add(node)
            pending += [it for it in onward if it not in pending]
        return frozenset(found)

    def _find_numeric_loads(self, function: ast.AST) -> dict[frozenset[ast.AST], list[ast.AST]]:
        loads: dict[frozenset[ast.AST], list[ast.AST]] = defaultdict(list)
        for node in ast.walk(function):
            if isinstance(node, ast.Call) and self.module.is_language(node.func, "load"):
                if node.args and self._is_refused(node):
                    loads[self._tensors(node.args[0])].append(node)
        return loads

    def _points_to_numbers(self, make: ast.Call) -> bool:
        """Whether another load from the same tensor rules booleans out."""
        tensors = self._tensors(make)
        loads = self._numeric_loads(self.kernels.function(make)).get(tensors, ())
        return len(tensors) == 1 and any(self._branches(it) <= self._branches(make) for it in loads)

    def _copies(self, node: ast.expr) -> list[ast.expr] | None:
        """The expressions that carry a value on, with its type and its elements."""
        kernels, outer, call = self.kernels, self.module.parent[node], self.kernels.call_with(node)
        if variable := kernels.target(node) or kernels.parameter(node):
            return [*kernels.flow(variable).reads(variable)]
        if call and kernels.operation(call) in REARRANGING and node in self.floats.operands(call):
            return [call]
        if isinstance(outer, ast.Subscript | ast.Attribute) and getattr(outer, "attr", "T") == "T":
            return [outer]
        return None

    def _is_refused(self, start: ast.expr) -> bool:
        """Whether a value's type, or a type, reaches a function that takes no booleans."""
        kernels, pending, branches = self.kernels, [start], self._branches(start)
        for node in pending:
            if len(pending) > _MAX_VISITS or not self._branches(node) <= branches:
                continue
            sources = kernels.flow(node).sources(node)
            if not all(self._branches(it) <= branches for it in sources):
                continue  # A branch may give the variable another type.
            call, outer = kernels.call_with(node), self.module.parent[node]
            if self.floats.is_arithmetic(call):
                return True
            onward = self._copies(node) or []
            if isinstance(outer, ast.UnaryOp) or getattr(outer, "attr", None) == "dtype":
                assert isinstance(outer, ast.expr)
                onward = [outer]
            elif call and kernels.operation(call) in CONVERTING:
                onward = [] if node in self.floats.operands(call) else [call]
            pending += [it for it in onward if it not in pending]
        return False

    def _is_harmless(self, node: ast.expr, seen: set[ast.AST]) -> bool:
        """Whether every use of some zeros and ones gives the same for int1 as for int8."""
        if node in seen or len(seen) > _MAX_VISITS:
            return node in seen
        seen.add(node)
        outer, call = self.module.parent[node], self.kernels.call_with(node)
        operation, onward = self.kernels.operation(call), self._copies(node)
        if isinstance(outer, ast.BinOp | ast.AugAssign):
            if self._meets_float(node) or isinstance(outer, ast.BinOp) and self._is_refused(outer):
                return True
            # A product has the other factor's type, unless that holds zeros and ones too.
            if isinstance(outer.op, ast.Mult) and not self._may_be_constant(self._partner(node)):
                flow = self.kernels.flow(node)
                onward = [outer] if isinstance(outer, ast.BinOp) else [*flow.reads(outer.target)]
        elif call and operation == "where" and node in self.floats.operands(call):
            return self.floats.holds(call)
        elif call and operation == "sum":
            return self._meets_float(call)
        if onward is not None:
            return all(self._is_harmless(it, seen) for it in onward)
        if isinstance(outer, ast.Attribute) and outer.attr == "dtype":
            return self._is_refused(outer)
        if isinstance(outer, ast.Compare) or getattr(outer, "attr", None) == "shape":
            return True
        return operation in (*CONVERTING, "store", "where") or self.floats.is_arithmetic(call)

    def _partner(self, node: ast.expr) -> ast.expr | None:
        match self.module.parent[node]:
            case ast.BinOp(left=left, right=right) | ast.AugAssign(target=left, value=right):
                return right if left is node else left
        return None

    def _meets_float(self, node: ast.expr) -> bool:
        partner = self._partner(node)
        if isinstance(partner, ast.Name) and isinstance(partner.ctx, ast.Store):
            return all(map(self.floats.holds, self.kernels.flow(partner).sources(partner)))
        return bool(partner and self.floats.holds(partner))

    def _may_be_constant(self, node: ast.expr | None) -> bool:
        """A Python integer takes the type of int8, but makes int32 of int1."""
        if isinstance(node, ast.Name):
            sources = self.kernels.flow(node).sources(node)
            return not sources or any(
                getattr(it, "annotation", None)
                or isinstance(self.module.parent[it], ast.AnnAssign | ast.For)
                for it in sources
            )
        if isinstance(node, ast.BinOp):
            return self._may_be_constant(node.left) and self._may_be_constant(node.right)
        return not isinstance(node, ast.Call | ast.Subscript)
