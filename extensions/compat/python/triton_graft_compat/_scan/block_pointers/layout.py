"""Writes expressions and statements so that they fit the source around them."""

import ast
import functools
import io
import re
import tokenize
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..source import Edit, Source
from .kernels import Declined

# How tightly an expression binds.
ANY, CHOICE, SHIFT, SUM, PRODUCT, FACTOR, ATOM = range(7)
_WIDTHS = range(88, 121)
_GAP = re.compile(rb"#[^\r\n]*|[(),]")
_BLANK = re.compile(rb"(?:[\s\\]|#[^\r\n]*)*")


@functools.lru_cache(1024)
def parsed(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


def _strength(node: ast.expr) -> int:
    match node:
        case ast.IfExp() | ast.Lambda():
            return ANY
        case ast.BinOp(op=ast.Add() | ast.Sub()):
            return SUM
        case ast.BinOp(op=ast.BitAnd() | ast.BitOr() | ast.BitXor() | ast.LShift() | ast.RShift()):
            return SHIFT
        case ast.BinOp():
            return PRODUCT
        case ast.BoolOp() | ast.Compare() | ast.UnaryOp(op=ast.Not()):
            return CHOICE
    return FACTOR if isinstance(node, ast.UnaryOp) else ATOM


def tight(text: str, strength: int) -> str:
    """Brackets an expression, unless it binds at least so tightly."""
    return text if _strength(parsed(text)) >= strength else f"({text})"


def choice(test: str, chosen: str, otherwise: str) -> str:
    if chosen == otherwise:
        return chosen
    return f"{tight(chosen, CHOICE)} if {tight(test, CHOICE)} else {otherwise}"


@dataclass(frozen=True)
class Assignment:
    """Sets a variable to its terms, joined by an operator at which a long line may break."""

    target: str
    terms: Sequence[str]
    operator: str = "+"
    sign: str = "="

    def __str__(self) -> str:
        return f"{self.target} {self.sign} " + f" {self.operator} ".join(self.terms)


@dataclass(frozen=True)
class Conditional:
    test: str
    body: Sequence["Statement"]
    orelse: Sequence["Statement"] = ()
    comment: str = ""


Statement = Assignment | Conditional


@dataclass(frozen=True)
class Argument:
    """The comma before an argument, if it has one, and its extent with any brackets around it."""

    node: ast.expr | ast.keyword
    comma: int
    start: int
    end: int


class Layout:
    def __init__(self, source: Source) -> None:
        self.source = source
        longest = max((len(it.rstrip()) for it in source.lines), default=0)
        self._width = min(max(longest, _WIDTHS[0]), _WIDTHS[-1])

    def text(self, node: ast.expr) -> str:
        """As the user wrote it, if that is on one line."""
        if hasattr(node, "lineno") and node.lineno == node.end_lineno:
            return self.source.text(node)
        return ast.unparse(node)

    def _before(self, start: int, line: int) -> str:
        return self.source.data[self.source.line_start(line) : start].decode()

    def indent(self, statement: ast.stmt) -> str | None:
        """None unless the statement has its lines to itself."""
        if self.source.add_line_after(statement, "") is None:
            return None
        return self._before(self.source.start(statement), statement.lineno)

    def _lines(self, statements: Sequence[Statement], indent: str) -> list[str]:
        lines, inner = [], indent + ("\t" if "\t" in indent else "    ")
        for it in statements:
            if isinstance(it, Conditional):
                lines.append(f"{indent}if {it.test}:" + f"  # {it.comment}" * bool(it.comment))
                lines += self._lines(it.body, inner)
                lines += [f"{indent}else:", *self._lines(it.orelse, inner)] if it.orelse else []
            elif len(f"{indent}{it}".expandtabs(4)) <= self._width or len(it.terms) == 1:
                lines.append(f"{indent}{it}")
            else:
                rest = [f"{inner}{it.operator} {term}" for term in it.terms[1:]]
                lines += [f"{indent}{it.target} {it.sign} (", inner + it.terms[0], *rest]
                lines.append(f"{indent})")
        return lines

    def _joined(self, statements: Sequence[Statement], place: ast.stmt) -> str:
        indent = self.indent(place)
        if indent is not None:
            return self.source.newline.join(self._lines(statements, indent))[len(indent) :]
        simple = []
        for it in statements:
            match it:
                case Assignment():
                    simple.append(str(it))
                case Conditional(body=[Assignment(target=name, terms=[value])], orelse=[]):
                    simple.append(f"{name} = {choice(it.test, value, name)}")
                case _:
                    raise Declined(place, "its statement shares a line with another")
        return "; ".join(simple)

    def before(self, place: ast.stmt, statements: Sequence[Statement]) -> Edit:
        start, indent = self.source.start(place), self.indent(place)
        separator = "; " if indent is None else self.source.newline + indent
        return Edit(start, start, self._joined(statements, place) + separator)

    def instead(self, place: ast.stmt, statements: Sequence[Statement]) -> Edit:
        return self.source.replace(place, self._joined(statements, place) or "pass")

    def keeping_comments(self, place: ast.stmt, edit: Edit) -> list[Edit]:
        """Moves the comments that an edit would remove to above their statement."""
        old = b"\n".join(self.source.data[edit.start : edit.end].splitlines())
        if b"#" not in old:
            return [edit]
        tokens = tokenize.generate_tokens(io.StringIO(f"({old.decode()}\n)").readline)
        comments = [it.string for it in tokens if it.type == tokenize.COMMENT]
        # A bare `#` only kept a formatter from joining the lines.
        comments = [it for it in comments if it.strip("# ")]
        if not comments:
            return [edit]
        if (indent := self.indent(place)) is None:
            raise Declined(place, "a comment inside its statement would be lost")
        start = self.source.start(place)
        above = "".join(it + self.source.newline + indent for it in comments)
        return [Edit(start, start, above), edit]

    def separator(self, node: ast.expr | ast.keyword | ast.arg) -> str:
        """What to put between a list's item and new ones, which follow it on lines like its own."""
        data, end = self.source.data, self.source.line_start((node.end_lineno or 0) + 1)
        indent = self._before(self.source.start(node), node.lineno)
        is_alone = not indent.strip() and data[self.source.end(node) : end].strip() == b","
        return "," + self.source.newline + indent if is_alone else ", "

    def _marks(self, start: int, end: int, mark: bytes) -> list[int]:
        """Where a bracket or a comma stands, in a gap that has no strings."""
        return [it.start() for it in _GAP.finditer(self.source.data, start, end) if it[0] == mark]

    def opening(self, call: ast.Call) -> int:
        start = self.source.end(call.func)
        return next(it for it in _GAP.finditer(self.source.data, start) if it[0] == b"(").start()

    def arguments(self, call: ast.Call) -> dict[ast.AST, Argument]:
        """By the node of each argument's value, in the order in which they are written."""
        source, found = self.source, dict[ast.AST, Argument]()
        items: list[ast.expr | ast.keyword] = [*call.args, *call.keywords]
        comma = self.opening(call)
        for item, limit in zip(items, [*map(source.start, items[1:]), source.end(call) - 1]):
            blank, end = _BLANK.match(source.data, comma + 1), source.end(item)
            assert blank
            closed = max([end, *(it + 1 for it in self._marks(end, limit, b")"))])
            value = item.value if isinstance(item, ast.keyword) else item
            found[value] = Argument(item, comma, blank.end(), closed)
            comma = next(iter(self._marks(end, limit, b",")), limit)
        return found

    def exchange(self, call: ast.Call, old: list[ast.expr], new: list[str]) -> Iterator[Edit]:
        """New arguments take the places of old ones, and the old that remain are removed."""
        spans = self.arguments(call)
        starts = [*(it.start for it in spans.values()), self.source.end(call) - 1]
        is_leading = True
        for (node, span), following in zip(spans.items(), starts[1:]):
            if node not in old:
                is_leading = False
            elif new:
                taken, new = (new, []) if node is old[-1] else (new[:1], new[1:])
                is_leading = False
                yield Edit(span.start, span.end, self.separator(span.node).join(taken))
            else:
                yield (
                    Edit(span.start, following, "")
                    if is_leading
                    else Edit(span.comma, span.end, "")
                )
