"""What the cures that edit LLVM IR or PTX share."""

import os
import re
from collections.abc import Iterable

#: PTX that takes the low half of a word. Its groups are the half and the word.
TRUNCATION = re.compile(r"cvt\.u16\.u32\s+(%rs\d+),\s*(%r\d+);")
#: PTX that puts zero into `graft_zero`, which ptxas cannot know.
UNKNOWN_ZERO = (
    ".reg .b32 graft_zero; mov.u32 graft_zero, %dynamic_smem_size; "
    "shr.u32 graft_zero, graft_zero, 31;"
)
_MARKER = re.compile(r"\.loc\s+(\d+)\s+(\d+)(.*)")


def replace_all(ptx: str, edits: Iterable[tuple[re.Match[str], str]]) -> tuple[str, list[int]]:
    """The text with each match replaced, and where the matches were."""
    parts, offsets, end = [], [], 0
    for match, replacement in sorted(edits, key=lambda edit: edit[0].start()):
        parts += [ptx[end : match.start()], replacement]
        offsets.append(match.start())
        end = match.end()
    return "".join(parts) + ptx[end:], offsets


def statements(pattern: re.Pattern[str], ptx: str, word: str) -> list[re.Match[str]]:
    """The matches in the statements that hold `word`.

    `re` tries every character of the text unless a pattern starts with a plain word.
    """
    found: list[re.Match[str]] = []
    end = 0
    while (at := ptx.find(word, end)) >= 0:
        start = max(ptx.rfind("\n", 0, at), ptx.rfind(";", 0, at)) + 1
        end = ptx.find(";", at) + 1 or len(ptx)
        found += pattern.finditer(ptx, start, end)
    return found


def _lines_in_ptx(ptx: str, offset: int) -> list[tuple[str, int]]:
    """Innermost first. Where LLVM's comment names no caller, the kernel's last line stands in."""
    files = dict(re.findall(r'\.file\s+(\d+)\s+"([^"]*)"', ptx[ptx.find("\t.file") :]))
    by_name = {os.path.basename(path): path for path in files.values()}
    lines = []
    for start in "\t.loc\t", "\t.loc\t1 ":
        marker = _MARKER.match(ptx, ptx.rfind(start, 0, offset) + 1)
        if marker and marker[1] in files:
            lines.append((files[marker[1]], int(marker[2])))
            callers = re.findall(r"@\[ (\S+):(\d+):\d+", marker[3])
            lines += [(by_name[name], int(line)) for name, line in callers if name in by_name]
    return lines


def _lines_in_llir(llir: str, offset: int) -> list[tuple[str, int]]:
    def field(node: str, name: str) -> str:
        start = llir.rfind(f"\n{node} = ") + 1
        found = (
            re.compile(rf'.*?\b{name}: (?:"([^"]*)|([!\d]+))').match(llir, start) if node else None
        )
        return "".join(found.groups("")) if found else ""

    marker = re.compile(r".*!dbg (!\d+)").match(llir, offset)
    location = marker[1] if marker else ""
    file = field(field(location, "scope"), "file")
    path = os.path.join(field(file, "directory"), field(file, "filename"))
    return [(path, int(field(location, "line")))] if file else []


#: For each stage, where the code at an offset of its text comes from.
SOURCE_LINES = {"llir": _lines_in_llir, "ptx": _lines_in_ptx}
