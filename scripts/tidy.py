"""Runs clang-tidy on C++ sources, many at a time.

It takes clang-tidy about ten times as long to read MLIR's headers as to check a source. So sources
that have the same flags are joined into one file, which keeps them in the main file, as some checks
require. Sources whose private names clash go into another.
"""

import argparse
import bisect
import collections
import itertools
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TOOLS = Path(os.environ["GRAFT_MLIR_ROOT"], "bin")
#: In a joined file, it would take one source's use of a name for another's.
ONE_AT_A_TIME = "misc-unused-using-decls"
USING = re.compile(r"\busing\s+(?!namespace\b)[\w:<>, ]+::[^=;]*;")
INCLUDE = re.compile(r'^#include "([^"]+)"', re.MULTILINE)

Flags = tuple[str, ...]


def listed_flags(builds: Sequence[Path]) -> dict[Path, Flags]:
    """For each source of these builds, its flags in the first that has it."""
    found: dict[Path, Flags] = {}
    for build in builds:
        for entry in json.loads((build / "compile_commands.json").read_text()):
            words, path = shlex.split(entry["command"]), Path(entry["file"])
            is_unity = path.parent.name == "Unity"
            for source in INCLUDE.findall(path.read_text()) if is_unity else [path]:
                found.setdefault(Path(source).resolve(), tuple(words[1 : words.index("-o")]))
    return found


def flags_for(source: Path, listed: dict[Path, Flags]) -> Flags:
    """A source that no build lists borrows those of its nearest neighbour."""
    return listed[max(listed, key=lambda other: len(os.path.commonpath([source, other])))]


class Unit:
    """Sources in one file, which is in `folder`."""

    def __init__(self, sources: Sequence[Path], flags: Flags, folder: str) -> None:
        self.sources, self.flags, self._folder = sources, flags, folder
        texts = list(map(self._text, sources))
        self._starts = [0, *itertools.accumulate(text.count("\n") for text in texts)]
        with tempfile.NamedTemporaryFile("w", suffix=".cpp", dir=folder, delete=False) as file:
            file.write("".join(texts))
        self._path = file.name
        self._place = re.compile(rf"{re.escape(self._path)}:(\d+)")

    @staticmethod
    def _text(source: Path) -> str:
        def from_anywhere(include: re.Match[str]) -> str:
            header = source.parent / include[1]
            return f'#include "{header}"' if header.exists() else include[0]

        return INCLUDE.sub(from_anywhere, source.read_text()) + "\n"

    def _origin(self, place: re.Match[str]) -> tuple[Path, int]:
        index = bisect.bisect_left(self._starts, int(place[1])) - 1
        return self.sources[index], int(place[1]) - self._starts[index]

    def _clashing(self) -> set[Path]:
        command = [TOOLS / "clang++", *self.flags, "-fsyntax-only", "-w", "-ferror-limit=0"]
        process = subprocess.run([*map(str, command), self._path], capture_output=True, text=True)
        if not process.returncode:
            return set()
        errors = "\n".join(line for line in process.stderr.splitlines() if " error: " in line)
        named = {self._origin(place)[0] for place in self._place.finditer(errors)}
        return named - {self.sources[0]} or set(self.sources[(len(self.sources) + 1) // 2 :])

    def parts(self) -> Iterator["Unit"]:
        """Units that compile, or that have a single source."""
        unit, left_out = self, []
        while len(unit.sources) > 1 and (clashing := unit._clashing()):
            left_out += sorted(clashing)
            unit = Unit([x for x in unit.sources if x not in clashing], self.flags, self._folder)
        yield unit
        if left_out:
            yield from Unit(left_out, self.flags, self._folder).parts()

    def check(self, checks: str) -> bool:
        options = f"--config-file={ROOT}/.clang-tidy", f"--checks={checks}", "--quiet"
        foreign = r"--exclude-header-filter=^/usr|/build/|/\.toolchain/"
        command = [str(TOOLS / "clang-tidy"), *options, foreign, self._path, "--", *self.flags]
        process = subprocess.run(command, capture_output=True, text=True)
        if process.returncode:
            report = process.stdout + process.stderr
            print(self._place.sub(lambda place: "{}:{}".format(*self._origin(place)), report))
        return not process.returncode


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--builds", nargs="+", type=Path, required=True)
    parser.add_argument("--sources", nargs="+", type=Path, required=True)
    options = parser.parse_args()
    listed = listed_flags(options.builds)
    groups = collections.defaultdict(list)
    for source in map(Path.resolve, options.sources):
        groups[flags_for(source, listed)].append(source)

    def check(flags: Flags) -> bool:
        joined = Unit(groups[flags], flags, folder).parts()
        alone = (Unit([x], flags, folder) for x in groups[flags] if USING.search(x.read_text()))
        results = [unit.check(f"-{ONE_AT_A_TIME}") for unit in joined]
        return all(results + [unit.check(f"-*,{ONE_AT_A_TIME}") for unit in alone])

    largest_first = sorted(groups, key=lambda flags: -len(groups[flags]))
    with (
        tempfile.TemporaryDirectory() as folder,
        ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool,
    ):
        return int(not all(list(pool.map(check, largest_first))))


if __name__ == "__main__":
    sys.exit(main())
