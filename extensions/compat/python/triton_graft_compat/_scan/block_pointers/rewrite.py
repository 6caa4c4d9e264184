"""Turns a web of block pointers into blocks of plain pointers, with masks beside them.

Triton's own lowering is the model. An index is the offset plus a range, in 64 bits. The address is
the base plus each index times its stride, and a checked index must be in `range(shape)`.
"""

import ast
import functools
from collections.abc import Iterator

from ..source import Edit
from . import layout, operations
from .flow import position
from .kernels import Declined, Kernels, default_of, is_none, shown
from .layout import ATOM, FACTOR, PRODUCT, SHIFT, SUM, Assignment, Conditional, Statement, tight
from .names import POINTERS, Names, Part
from .operations import Choice, Dimensions, Make, integer
from .webs import Web, is_absent, name_of

# The expression for each part of a pointer.
_Value = dict[Part, str]
_SIMPLE_STATEMENTS = ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Expr | ast.Return
_REPLACED = ("mask", "other", "boundary_check", "padding_option")


class Writer:
    """What the rewrites of one file share."""

    def __init__(self, kernels: Kernels) -> None:
        self.kernels, self.layout = kernels, layout.Layout(kernels.module.source)
        self._names = functools.cache(functools.partial(Names, kernels.module))

    def names(self, node: ast.AST) -> Names:
        return self._names(self.kernels.function(node))


class Rewrite:
    def __init__(self, writer: Writer, web: Web, as_bytes: bool) -> None:
        self.writer, self.web, self.as_bytes = writer, web, as_bytes
        kernels = self.kernels = writer.kernels
        self.layout, self.text = writer.layout, writer.layout.text
        self.source, self.edits = kernels.module.source, set[Edit]()
        self.makes = {it: operations.make(kernels, it) for it in web.makes}
        self.rank = len(self.makes[web.makes[0]].shape)
        for call, make in self.makes.items():
            if len(make.shape) != self.rank:
                raise Declined(call, f"it may have {self.rank} or {len(make.shape)} dimensions")
        blocks = {", ".join(map(ast.unparse, it.block_shape)) for it in self.makes.values()}
        is_plain = len(blocks) == 1 and not any(map(is_absent, web.holders))
        is_plain &= not any(map(self._is_in_while, web.variables))
        self.block = blocks.pop() if is_plain else web.makes[0]
        self.steps = {it: operations.steps(kernels, it, self.rank) for it in web.advances}
        self.moved = sorted({at for it in self.steps.values() for at in it})
        self.checks = {
            it: operations.checked(
                kernels, operations.arguments(kernels, it).get("boundary_check"), self.rank
            )
            for it in web.accesses
        }
        #: Sizes and strides that need no variable, since their expression can be repeated.
        self.repeated: _Value = {}
        self.parts = list(dict.fromkeys([POINTERS, *self._needed_parts()]))

    def _is_in_while(self, node: ast.AST) -> bool:
        """There Triton 3.4 crashes if an inner block and a later line set one new variable."""
        return any(isinstance(it, ast.While) for it in self.kernels.module.lineage(node))

    def _part(self, kind: str, *dimensions: int) -> Part:
        return Part(kind, self.rank, dimensions, self.block)

    def _fixed(self, dimensions: Dimensions) -> Part:
        """The mask of the dimensions in which the pointer never moves."""
        return self._part("mask", *(it for it in dimensions if it not in self.moved))

    def _needed_parts(self) -> Iterator[Part]:
        checks = sorted(
            {it for each in self.checks.values() for it in operations.alternatives(each)}
        )
        yield from (mask for it in checks if (mask := self._fixed(it)).dimensions)
        for at in self.moved:
            operands = {"stride": [it.strides[at] for it in self.makes.values()]}
            if any(at in it for it in checks):
                yield self._part("index", at)
                operands["size"] = [it.shape[at] for it in self.makes.values()]
            for kind, nodes in operands.items():
                if len(set(map(ast.dump, nodes))) == 1 and self._is_steady(nodes[0]):
                    self.repeated[self._part(kind, at)] = self.text(nodes[0])
                else:
                    yield self._part(kind, at)

    def _is_steady(self, operand: ast.expr) -> bool:
        """Whether an operand has, all over the web, the value that it had at each make."""
        kernels, module = self.kernels, self.kernels.module
        functions = {kernels.function(it) for it in self.web.holders}
        around = {it for holder in self.web.holders for it in module.lineage(holder)}
        first = min(position(kernels.statement(it)) for it in self.makes)
        for name in kernels.names_in(operand):
            bindings = [it for each in functions for it in module.bindings.get((each, name.id), ())]
            if len(functions) > 1 and (bindings or module.owner(name.id, name) is not module.tree):
                return False
            for binding in bindings:
                loops = (
                    it for it in module.lineage(binding) if isinstance(it, ast.For | ast.While)
                )
                if position(binding) >= first or not around.isdisjoint(loops):
                    return False
        return not kernels.reads_memory(operand)

    def _tl(self, node: ast.expr) -> str:
        name, imports = self.kernels.language(node)
        self.edits.update(imports)
        return name

    def _wide(self, text: str, node: ast.expr) -> str:
        return f"{self._tl(node)}.cast({text}, {self._tl(node)}.int64)"

    def _edit(self, node: ast.AST, edit: Edit) -> None:
        if self.source.data[edit.start : edit.end].decode() != edit.text:
            self.edits.update(self.layout.keeping_comments(self.kernels.statement(node), edit))

    def _variables(self, name: str, node: ast.AST) -> _Value:
        return {it: self.writer.names(node).of(name, it) for it in self.parts}

    def _index(self, make: Make, at: int, call: ast.Call) -> str:
        tl, offset = self._tl(call), make.offsets[at]
        index = f"{tl}.arange(0, {self.text(make.block_shape[at])}).to({tl}.int64)"
        if self.rank > 1:
            index += f"[{', '.join(':' if it == at else 'None' for it in range(self.rank))}]"
        if integer(offset) == 0:
            return index
        names = self.kernels.names_in(offset)
        if all(self.kernels.flow(it).sources(it) or it.id == tl for it in names):
            return f"{tight(self.text(offset), SUM)} + {index}"
        # It may be a global constexpr, to which Triton's interpreter cannot add a tensor.
        return f"{index} + {tight(self.text(offset), PRODUCT)}"

    def _made(self, name: str, call: ast.Call) -> list[Statement]:
        """The pointers come last, since the operands may read the variable that they replace."""
        make, names, tl = self.makes[call], self.writer.names(call), self._tl(call)
        parts = [self._part("index", it) for it in range(self.rank)]
        if self._is_in_while(call):
            parts = [it if it in self.parts else it._replace(block=(call,)) for it in parts]
        indices = [names.of(name, it) for it in parts]
        lines: list[Statement] = [
            Assignment(it, [self._index(make, at, call)]) for at, it in enumerate(indices)
        ]
        for part in self.parts:
            if part.kind == "mask":
                tests = [
                    _inside(
                        indices[at], self.text(make.shape[at]), integer(make.offsets[at]) is None
                    )
                    for at in part.dimensions
                ]
                tests = tests if len(tests) > 1 else [_bare(tests[0])]
                lines.append(Assignment(names.of(name, part), tests, "&"))
            elif part.kind in ("size", "stride"):
                operand = (make.shape if part.kind == "size" else make.strides)[part.dimensions[0]]
                wide = self._wide(self.text(operand), call)
                lines.append(Assignment(names.of(name, part), [wide]))
        terms = [_times(*it) for it in zip(indices, map(self.text, make.strides))]
        lines.append(Assignment(name, [tight(self.text(make.base), SUM), *terms]))
        if self.as_bytes:
            cast = Assignment(name, [f"{name}.to({tl}.pointer_type({tl}.int8))"])
            test = f"{name}.dtype.element_ty == {tl}.int1"
            lines.append(Conditional(test, [cast], comment="Booleans act as int8."))
        return lines

    def _advanced(self, call: ast.Call) -> _Value:
        value = self._value(operations.arguments(self.kernels, call)["pointer"])
        distances = []
        for at, node in self.steps[call].items():
            step, part = self.text(node), self._part("stride", at)
            if part in self.parts:  # A variable of ours has 64 bits.
                distances.append(_times(value[part], step))
            elif self.repeated[part] == "1" and len(self.steps[call]) == 1:
                distances.append(step)
            else:
                distances.append(_times(self._wide(step, call), self.repeated[part]))
            if (index := self._part("index", at)) in value:
                value[index] = f"{tight(value[index], SUM)} + {tight(step, PRODUCT)}"
        if distances:
            distance = tight(" + ".join(distances), PRODUCT)
            value[POINTERS] = f"{tight(value[POINTERS], SUM)} + {distance}"
        return value

    def _hoisted(self, call: ast.Call) -> _Value:
        """Gives a name, before its statement, to a pointer that is made inside an expression."""
        kernels, statement = self.kernels, self.kernels.statement(call)
        if not isinstance(statement, _SIMPLE_STATEMENTS):
            raise Declined(call, f"it is made in the head of {shown(statement)}")
        if any(isinstance(it, ast.IfExp | ast.BoolOp) for it in kernels.module.lineage(call)):
            raise Declined(call, "it is made in one arm of a conditional expression")
        end = self.source.start(call)
        for earlier in (it for it in ast.walk(statement) if isinstance(it, ast.Call)):
            if self.source.end(earlier) <= end:
                for first, second in ((earlier, call), (call, earlier)):
                    if kernels.effect(first) and (
                        kernels.effect(second) or kernels.reads_memory(second)
                    ):
                        raise Declined(call, f"it would be made before {shown(earlier)} has run")
        base = self.makes[call].base if call in self.makes else call
        name = self.writer.names(call).for_block_of(base)
        value = self._variables(name, call)
        if call in self.makes:
            lines = self._made(name, call)
        else:
            lines = [Assignment(", ".join(value.values()), [self.text(call)])]
        self.edits.add(self.layout.before(statement, lines))
        return value

    def _value(self, node: ast.expr) -> _Value:
        if isinstance(node, ast.Name):
            return self._variables(node.id, node)
        if isinstance(node, ast.IfExp):
            arms, test = (self._value(node.body), self._value(node.orelse)), self.text(node.test)
            return {it: layout.choice(test, arms[0][it], arms[1][it]) for it in self.parts}
        if isinstance(node, ast.Call):
            return self._advanced(node) if node in self.steps else self._hoisted(node)
        return dict.fromkeys(self.parts, "None") | {POINTERS: self.text(node)}

    def _assigned(self, target: ast.Name, node: ast.expr) -> list[Statement]:
        if isinstance(node, ast.Call) and node in self.makes:
            return self._made(target.id, node)
        if isinstance(node, ast.IfExp) and any(it in self.makes for it in ast.walk(node)):
            arms = (self._assigned(target, it) for it in (node.body, node.orelse))
            body, orelse = (it or [Assignment(target.id, [target.id])] for it in arms)
            return [Conditional(self.text(node.test), body, orelse)]
        if is_absent(node) and not self._is_handed_on():
            return [Assignment(target.id, [self.text(node)])]
        names, value = self._variables(target.id, target), self._value(node)
        order = [*self.parts[1:], POINTERS]
        return [_update(names[it], value[it]) for it in order if names[it] != value[it]]

    def _is_handed_on(self) -> bool:
        """Whether the parts of an absent pointer may be read."""
        names = {name_of(it) for it in self.web.variables}
        choices = (it for it in self.web.holders if isinstance(it, ast.IfExp))
        is_copied = len(names) > 1 or any(it.body not in self.makes for it in choices)
        return is_copied or bool(self.web.given)

    def _give(self, node: ast.expr) -> None:
        outer, value = self.kernels.module.parent[node], self._value(node)
        if isinstance(outer, ast.keyword):
            helper = self.kernels.helper(self.kernels.call_with(node))
            assert helper and outer.arg
            names = self._variables(outer.arg, helper.body[0])
            items = [f"{names[it]}={value[it]}" for it in self.parts]
            self._replace_item(node, self.layout.separator(outer).join(items))
        else:
            self._replace_item(node, self.layout.separator(node).join(value.values()))

    def _replace_item(self, node: ast.expr, text: str) -> None:
        """Puts several items in the place of one, which may have brackets of its own."""
        if call := self.kernels.call_with(node):
            span = self.layout.arguments(call)[node]
            return self._edit(node, Edit(span.start, span.end, text))
        outer = self.kernels.module.parent[node]
        if isinstance(outer, ast.Tuple) and operations.is_bracketed(self.kernels, node):
            raise Declined(node, f"{shown(node)} has brackets of its own inside a tuple")
        self._edit(node, self.source.replace(node, text))

    def _receive(self, variable: ast.Name | ast.arg) -> None:
        names = list(self._variables(name_of(variable), variable).values())
        if isinstance(variable, ast.Name):
            return self._replace_item(variable, ", ".join(names))
        default = default_of(self.kernels.function(variable), variable)
        end, separator = self.source.end(default or variable), self.layout.separator(variable)
        added = "".join(separator + it + "=None" * bool(default) for it in names[1:])
        self._edit(variable, Edit(end, end, added))

    def _mask(self, value: _Value, check: Dimensions | Choice) -> str:
        if isinstance(check, Choice):
            arms = (self._mask(value, it) for it in (check.chosen, check.otherwise))
            return layout.choice(self.text(check.test), *arms)
        fixed, known = self._fixed(check), value | self.repeated
        tests = [tight(value[fixed], ATOM)] if fixed.dimensions else []
        for at in (it for it in check if it in self.moved):
            tests.append(
                _inside(known[self._part("index", at)], known[self._part("size", at)], True)
            )
        return " & ".join(tests) or "None"

    def _padding(self, option: ast.expr | None) -> str:
        """Kernels rely on unspecified padding being zero. Only a float casts to fp8."""
        match option:
            case None | ast.Constant(value=None | "" | "zero"):
                return "0.0"
        assert option is not None
        operations.require_pure(self.kernels, option)
        if self.kernels.module.meaning("float", option) != "builtins.float":
            raise Declined(option, "its padding needs `float`, which means something else there")
        if not isinstance(option, ast.Constant):
            return f'float("nan") if {tight(self.text(option), SHIFT)} == "nan" else 0.0'
        if option.value != "nan":
            raise Declined(option, f"{shown(option)} is not a padding_option")
        return 'float("nan")'

    def _other(self, padding: str, check: Dimensions | Choice) -> str:
        if isinstance(check, Choice):
            arms = (self._other(padding, it) for it in (check.chosen, check.otherwise))
            return layout.choice(self.text(check.test), *arms)
        return padding if check else "None"

    def _access(self, call: ast.Call) -> None:
        kernels, check = self.kernels, self.checks[call]
        given, operation = operations.arguments(kernels, call), kernels.operation(call)
        for name in ("mask", "other"):
            if name in given and not is_none(given[name]):
                raise Declined(call, f"it is given a `{name}`, which block pointers refuse")
        if any(it in self.steps and kernels.reads_memory(it) for it in ast.walk(given["pointer"])):
            # The mask repeats the steps, after the value has been computed.
            operations.require_pure(kernels, *given.values())
        value = self._value(given["pointer"])
        new = {"mask": self._mask(value, check)}
        if operation == "load":
            new["other"] = self._other(self._padding(given.get("padding_option")), check)
        wanted = [f"{name}={it}" for name, it in new.items() if it != "None"]
        old = sorted((given[it] for it in _REPLACED if it in given), key=position)
        for edit in self.layout.exchange(call, old, wanted):
            self._edit(call, edit)
        spans = self.layout.arguments(call)
        for name, node in zip(operations.parameters(kernels, call), call.args):
            if name not in ("pointer", "value", *_REPLACED):  # Triton 3.9 takes these by name only.
                self._edit(node, Edit(spans[node].start, spans[node].start, f"{name}="))
        if kernels.receiver(call):
            opening = self.layout.opening(call) + 1
            comma = ", " if wanted or len(old) < len(spans) else ""
            head = f"{self._tl(call)}.{operation}({value[POINTERS]}{comma}"
            self._edit(call, Edit(self.source.start(call), opening, head))
        else:
            self._edit(call, self.source.replace(given["pointer"], value[POINTERS]))

    def run(self) -> set[Edit]:
        for target, node in self.web.assignments:
            statement = self.kernels.statement(target)
            self._edit(node, self.layout.instead(statement, self._assigned(target, node)))
        for node in self.web.given:
            self._give(node)
        for variable in self.web.received:
            self._receive(variable)
        for call in self.web.accesses:
            self._access(call)
        for query, pointer in self.web.type_queries.items():
            self._edit(query, self.source.replace(query, f"{self.text(pointer)}.dtype.element_ty"))
        return self.edits


def _times(factor: str, other: str) -> str:
    return factor if other == "1" else f"{tight(factor, PRODUCT)} * {tight(other, FACTOR)}"


def _inside(index: str, size: str, may_be_negative: bool) -> str:
    index = tight(index, SUM)
    return f"({index} >= 0) & " * may_be_negative + f"({index} < {tight(size, SUM)})"


def _bare(test: str) -> str:
    return test[1:-1] if isinstance(layout.parsed(test), ast.Compare) else test


def _update(name: str, value: str) -> Assignment:
    match layout.parsed(value):
        case ast.BinOp(left=ast.Name(id=left), op=ast.Add(), right=right) if left == name:
            return Assignment(name, [ast.get_source_segment(value, right) or ""], sign="+=")
    return Assignment(name, [value])
