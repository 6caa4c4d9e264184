"""Makes a Python module of a template, or of as many of its statements as can be parsed."""

import ast
import keyword
import re
from collections.abc import Iterator

from ..files import UNREADABLE
from ..source import Source
from .texts import HOLE, Text

#: What a hole becomes. It has a meaning in no kernel.
FILLER = "Z"
_DIRECTIVE = re.compile(r"\{%.{0,999}?%\}|\{#.{0,999}?#\}", re.DOTALL)
_FIELD = re.compile(
    r"\{\{.{0,999}?\}\}"  # Jinja
    r"|\$?\{[\w.\[\]]*(![rsa])?(:[\w.<>^]*)?\}|\$\w+"  # str.format and string.Template
    r"|%(\(\w+\))?[sdr]",
    re.DOTALL,
)
# Such a hole stands for further arguments, as in `load(p, other=0{hints})`.
_EXTRA_ARGUMENTS = re.compile(rf"""(?<=[)\]'"\d]){HOLE}+|,(\s|#.*\n)*{HOLE}+(?=\s*[,)])""")
_TOKEN = re.compile(
    r'''""".*?"""|\'\'\'.*?\'\'\'|"(\\.|[^"\\\n])*"|'(\\.|[^'\\\n])*'|#[^\n]*|\\\n|[][(){}\n]''',
    re.DOTALL,
)
_MARKUP = re.compile(r">>>|```|[A-Z][a-z]+:$")
_TWO_WORDS = re.compile(r"\b(?=([A-Za-z]\w*) ([A-Za-z]\w*))")
_GUARD = re.compile(r"try\b|except\b|(el)?if\b.*(version|hasattr)", re.IGNORECASE | re.DOTALL)
_HEADER = re.compile(r"(if|for|while|with|def)\b")
# Of one statement, in a text that does not parse as a whole.
_MAX_ROWS, _MAX_STATEMENT = 100, 1 << 13
_IMPORTS = {"triton": "import triton\n", "tl": "import triton.language as tl\n"}


def _blanked(text: Text, pattern: re.Pattern[str], character: str) -> Text:
    return Text(pattern.sub(lambda it: character * len(it[0]), text.characters), text.lines)


def _parse(text: Text) -> tuple[Text, ast.Module] | None:
    for variant in (text, _blanked(text, _EXTRA_ARGUMENTS, " ")):
        try:
            return variant, source_of(variant).tree
        except UNREADABLE:
            continue
    return None


def source_of(text: Text) -> Source:
    return Source(text.characters.replace(HOLE, FILLER).encode())


def _statement_end(characters: str, start: int) -> int:
    depth = rows = 0
    for token in _TOKEN.finditer(characters, start, start + _MAX_STATEMENT):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if token[0] == "\n" and depth <= 0:
            return token.end()
        if (rows := rows + (token[0] == "\n")) > _MAX_ROWS:
            break
    return characters.index("\n", start) + 1


def _alone(statement: Text) -> Text:
    """A row that needs others, such as a decorator or the head of a loop, made to need none."""
    if statement.characters.startswith("@"):
        return statement[1:]
    statement = statement[2:] if statement.characters.startswith("elif") else statement
    return statement.around("", "  pass\n") if _HEADER.match(statement.characters) else statement


def _is_code(statement: ast.stmt) -> bool:
    """Many names and short sentences parse too, such as "tl.advance is gone"."""
    match statement:
        case ast.AnnAssign(value=None) | ast.Expr(value=ast.Compare() | ast.BoolOp()):
            return False
        case ast.Expr():
            calls = [it for it in ast.walk(statement) if isinstance(it, ast.Call)]
            elided = any(getattr(it, "value", None) is ... for it in ast.walk(statement))
            return not elided and any(it.args or it.keywords for it in calls)
    return True


def _is_prose(row: str) -> bool:
    """In Python, one of two words that stand side by side is a keyword."""
    pairs = _TWO_WORDS.findall(_TOKEN.sub(";", row))
    return bool(_MARKUP.match(row)) or any(not any(map(keyword.iskeyword, it)) for it in pairs)


def _statements(text: Text) -> Iterator[tuple[Text, ast.stmt] | None]:
    """Those that can be parsed, and None for a row of prose."""
    characters, start, guarded = text.characters, 0, None
    while start < len(characters):
        row = characters[start : characters.index("\n", start) + 1]
        margin, end = len(row) - len(row.lstrip()), start + len(row)
        if row.strip() and not row.lstrip().startswith("#"):
            whole = _statement_end(characters, start)
            if parsed := _parse(_alone(text[start + margin : whole])):
                end = whole
            # What a test of the release leads to cannot be judged without the rest.
            if guarded is not None and margin <= guarded and not row.lstrip().startswith("el"):
                guarded = None
            if guarded is None and _GUARD.match(row.lstrip()):
                guarded = margin
            if not parsed and _is_prose(row.strip()):
                yield None
            elif parsed and guarded is None and parsed[1].body:
                yield parsed[0], parsed[1].body[0]
        start = end


def _in_pieces(text: Text) -> tuple[Text, list[ast.stmt]] | None:
    """Each statement gets a function of its own, which is a kernel if the statement uses `tl`."""
    pieces, statements = [], []
    for item in _statements(text):
        if item is None:
            return None
        piece, statement = item
        if isinstance(statement, ast.Import | ast.ImportFrom):
            pieces.append(piece)
        elif _is_code(statement):
            is_kernel = re.search(r"\btl\.", piece.characters)
            pieces.append(piece.around("@triton.jit\n" * bool(is_kernel) + "def _():\n "))
        statements.append(statement)
    return Text.join(pieces), statements


def module_of(text: Text) -> Text | None:
    """ASCII text that parses, once its holes are filled. None for prose."""
    plain = re.sub(r"[^\0\t\n -~]", lambda it: " " if it[0].isspace() else "_", text.characters)
    text = _blanked(Text(plain, text.lines), _DIRECTIVE, " ")
    text = _blanked(text, _FIELD, HOLE).around("", "\n").indented("")
    parsed = _parse(text)
    if parsed and any(isinstance(it, ast.FunctionDef | ast.alias) for it in ast.walk(parsed[1])):
        text, statements = parsed[0], parsed[1].body
    elif in_pieces := _in_pieces(text):
        text, statements = in_pieces
    else:
        return None
    # The imports are often written elsewhere.
    aliases = [it for each in statements for it in ast.walk(each) if isinstance(it, ast.alias)]
    bound = {it.asname or it.name for it in aliases}
    return text.around("".join(line for name, line in _IMPORTS.items() if name not in bound))
