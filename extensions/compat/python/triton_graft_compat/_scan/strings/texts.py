"""Gathers the text that a file's strings spell, with the line that each character comes from."""

import ast
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ..module import Module

#: Stands for what is only known when the program runs.
HOLE = "\0"
_WORD = re.compile(r"\w+", re.ASCII)
# A string that goes to such a variable, argument or function is for people.
_MESSAGE = re.compile(
    r".*(error|exception|warning)s?"
    r"|(.*_)?(description|doc|docs|docstring|epilog|help|hint|message|msg|note|reason|usage)_*",
    re.IGNORECASE,
)
# These show a string, or look for it.
_READER = re.compile(
    r"(assert|warn|deprecat).*|(check|expect|skip|x?fail)(_.*|if)?"
    r"|count|critical|debug|endswith|find|findall|index|info|log|match|search|split|startswith",
    re.IGNORECASE,
)
_INDENT = "    "


@dataclass(frozen=True)
class Text:
    characters: str
    #: The file's line for each character.
    lines: list[int]

    @classmethod
    def at(cls, characters: str, line: int) -> "Text":
        return cls(characters, [line] * len(characters))

    @classmethod
    def join(cls, texts: Iterable["Text"]) -> "Text":
        texts = list(texts)
        return cls("".join(it.characters for it in texts), [n for it in texts for n in it.lines])

    def __getitem__(self, span: slice) -> "Text":
        return Text(self.characters[span], self.lines[span])

    def around(self, before: str, after: str = "") -> "Text":
        first, last = (self.lines[0], self.lines[-1]) if self.lines else (1, 1)
        return Text.join([Text.at(before, first), self, Text.at(after, last)])

    def rows(self) -> list["Text"]:
        return [self[slice(*it.span())] for it in re.finditer(r".*\n|.+", self.characters)]

    def indented(self, margin: str) -> "Text":
        """With this margin in place of the one that its rows share."""
        rows = self.rows()
        filled = [it.characters for it in rows if it.characters.strip()]
        old = min((len(it) - len(it.lstrip(" \t")) for it in filled), default=0)
        return Text.join(it[old:].around(margin) if it.characters.strip() else it for it in rows)


def _is_string(node: ast.AST) -> bool:
    return isinstance(node, ast.JoinedStr) or (
        isinstance(node, ast.Constant) and isinstance(node.value, str)
    )


def _terms(node: ast.expr) -> list[ast.expr]:
    """The operands of `a + b + c`."""
    terms = []
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        terms.append(node.right)
        node = node.left
    return [node, *reversed(terms)]


def _literal(module: Module, node: ast.expr) -> Text:
    """Escapes and joined literals break the link between a row and a line, but words keep it."""
    written = "\n".join(re.split(r"\r\n?", module.source.text(node)))
    pieces, position, line = [], 0, node.lineno
    for part in node.values if isinstance(node, ast.JoinedStr) else [node]:
        is_known = isinstance(part, ast.Constant)
        value = str(part.value) if isinstance(part, ast.Constant) else ast.unparse(part)
        lines: list[int] = []
        for word in _WORD.finditer(value):
            lines += [line] * (word.start() - len(lines))
            if (found := written.find(word[0], position, position + (1 << 12))) >= 0:
                line += written.count("\n", position, found)
                position = found + len(word[0])
        lines += [line] * (len(value) - len(lines))
        pieces.append(Text(value, lines) if is_known else Text.at(HOLE, line))
    return Text.join(pieces)


def _text(module: Module, node: ast.expr) -> Text:
    terms = _terms(node)
    return Text.join(
        _literal(module, it) if _is_string(it) else Text.at(HOLE, it.lineno) for it in terms
    )


def _name(node: ast.AST | None) -> str:
    return getattr(node, "attr", None) or getattr(node, "id", None) or ""


def _is_for_people(module: Module, node: ast.expr) -> bool:
    if isinstance(module.parent[node], ast.Expr):  # A docstring, or one that serves as a comment.
        return True
    for inner, outer in itertools.pairwise(module.lineage(node)):
        match outer:
            case ast.Raise() | ast.Assert() | ast.Compare():
                return True
            case ast.Call(func=ast.Name(id="print")):
                return not any(it.arg == "file" for it in outer.keywords)
            case ast.Call(func=function) if inner is not function:
                if _READER.fullmatch(_name(function)) or _MESSAGE.fullmatch(_name(function)):
                    return True
            case ast.Assign(targets=[named]) | ast.AugAssign(target=named):
                return bool(_MESSAGE.fullmatch(_name(named)))
            case ast.keyword(arg=str(name)) if _MESSAGE.fullmatch(name):
                return True
        if isinstance(outer, ast.stmt):
            break
    return False


def _destination(module: Module, node: ast.expr) -> tuple[object, bool] | None:
    """What a string is added to, if anything, and whether it is added as whole rows."""
    outer, scope = module.parent[node], module.scope[node]
    if isinstance(outer, ast.List | ast.Tuple):
        key, _ = _destination(module, outer) or (outer, True)
        return key, True
    match outer:
        case ast.AugAssign(op=ast.Add(), target=target):
            return (scope, ast.unparse(target)), False
        case ast.Call(args=[_], func=function) if isinstance(module.parent[outer], ast.Expr):
            return (scope, ast.unparse(getattr(function, "value", function))), _name(
                function
            ) != "write"
    return None


def _margin(module: Module, node: ast.expr) -> str:
    """Code writers indent what is written inside `with code.indent():`."""
    items = (it for outer in module.lineage(node) for it in getattr(outer, "items", ()))
    return _INDENT * sum("indent" in ast.unparse(it) for it in items)


def _strings(module: Module) -> list[ast.expr]:
    """Each literal, or the sum that holds it."""
    found: list[ast.expr] = []
    pending: list[ast.AST] = [module.tree]
    for node in pending:
        terms = _terms(node) if isinstance(node, ast.expr) else []
        if isinstance(node, ast.expr) and any(map(_is_string, terms)):
            found.append(node)
            pending += [it for it in terms if not _is_string(it)]
        else:
            pending += terms if len(terms) > 1 else ast.iter_child_nodes(node)
    return sorted(found, key=lambda it: (it.lineno, it.col_offset))


def gather(module: Module, wanted: re.Pattern[str]) -> Iterator[tuple[list[ast.expr], Text]]:
    """The texts that match, each with the expressions that spell it."""
    groups: dict[object, list[tuple[ast.expr, bool]]] = defaultdict(list)
    for node in _strings(module):
        key, as_rows = _destination(module, node) or (node, False)
        groups[key].append((node, as_rows))
    for group in groups.values():
        if not any(wanted.search(module.source.text(it)) for it, _ in group):
            continue
        nodes, pieces = [], []
        for node, as_rows in (it for it in group if not _is_for_people(module, it[0])):
            text = _text(module, node)
            if as_rows and not text.characters.endswith("\n"):
                text = text.around("", "\n")
            if as_rows and (margin := _margin(module, node)):
                text = text.indented(margin)
            nodes.append(node)
            pieces.append(text)
        yield nodes, Text.join(pieces)
