"""A Python file, read as Python reads it and edited byte for byte."""

import ast
import bisect
import tokenize
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

MAX_BYTES = 16 << 20
Placed = ast.expr | ast.stmt | ast.keyword | ast.alias | ast.arg


@dataclass(frozen=True, order=True)
class Edit:
    """Replaces a range of the file's UTF-8 form, in which `ast` counts columns."""

    start: int
    end: int
    text: str

    def collides(self, other: "Edit") -> bool:
        return self != other and self.start < other.end and other.start < self.end


class Edits:
    """Edits that can all be made, in the order of the file."""

    def __init__(self) -> None:
        self.taken: list[Edit] = []

    def _before(self, edit: Edit) -> list[Edit]:
        """The last that starts before this one ends. If any collides with it, that does."""
        index = bisect.bisect_left(self.taken, edit.end, key=lambda it: it.start)
        return self.taken[max(index - 1, 0) : index]

    def take(self, edits: list[Edit]) -> bool:
        """Takes all of them, or none."""
        if any(it.collides(other) for it in edits for other in self._before(it)):
            return False
        for edit in edits:
            index = bisect.bisect_left(self.taken, edit)
            self.taken[index:index] = [edit] * (self.taken[index : index + 1] != [edit])
        return True


class Source:
    def __init__(self, raw: bytes) -> None:
        self.raw = raw
        # Python ends lines at \r too, but not at the form feeds that str.splitlines would take.
        lines = (line + b"\n" for line in raw.splitlines())
        self.encoding, _ = tokenize.detect_encoding(lambda: next(lines, b""))
        self.data = raw.decode(self.encoding).encode()
        self.lines = self.data.splitlines(keepends=True)
        self._starts = [0, *accumulate(map(len, self.lines))]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            self.tree = ast.parse(b"\n".join(self.data.splitlines()).decode() + "\n")
        first = self.lines[0] if self.lines else b""
        self.newline = first[len(first.rstrip(b"\r\n")) :].decode() or "\n"

    @classmethod
    def read(cls, path: Path) -> "Source":
        return cls(cls.bytes_of(path))

    @staticmethod
    def bytes_of(path: Path) -> bytes:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"the file is larger than {MAX_BYTES >> 20} MiB")
        return path.read_bytes()

    def line_start(self, line: int) -> int:
        return self._starts[line - 1]

    def start(self, node: Placed) -> int:
        return self.line_start(node.lineno) + node.col_offset

    def end(self, node: Placed) -> int:
        assert node.end_lineno is not None and node.end_col_offset is not None
        return self.line_start(node.end_lineno) + node.end_col_offset

    def text(self, node: ast.expr | ast.stmt) -> str:
        return self.data[self.start(node) : self.end(node)].decode(errors="replace")

    def replace(self, node: ast.expr | ast.stmt, text: str) -> Edit:
        return Edit(self.start(node), self.end(node), text)

    def surround(self, node: ast.expr, before: str, after: str) -> list[Edit]:
        start, end = self.start(node), self.end(node)
        return [Edit(start, start, before), Edit(end, end, after)]

    def is_continued(self, statement: ast.stmt) -> bool:
        """Whether the line before may run on into the statement's first."""
        return statement.lineno > 1 and self.lines[statement.lineno - 2].rstrip().endswith(b"\\")

    def add_line_after(self, statement: ast.stmt, line: str) -> Edit | None:
        """None unless the statement has its lines to itself."""
        after = self.line_start((statement.end_lineno or 0) + 1)
        indent = self.data[self.line_start(statement.lineno) : self.start(statement)].decode()
        rest = self.data[self.end(statement) : after].decode()
        if indent.strip() or self.is_continued(statement) or rest.strip()[:1] not in ("", "#"):
            return None
        if newline := rest[len(rest.rstrip("\r\n")) :]:
            return Edit(after, after, indent + line + newline)
        return Edit(after, after, self.newline + indent + line)

    def edited(self, edits: Iterable[Edit]) -> "Source":
        """Raises ValueError or SyntaxError rather than return a damaged file."""
        if self.data.decode().encode(self.encoding) != self.raw:
            raise ValueError(f"its bytes would not survive rewriting as {self.encoding}")
        pieces, position = [], 0
        for edit in sorted(set(edits)):
            if edit.start < position:
                raise ValueError("two fixes overlap")
            pieces += [self.data[position : edit.start], edit.text.encode()]
            position = edit.end
        return Source(b"".join([*pieces, self.data[position:]]).decode().encode(self.encoding))
