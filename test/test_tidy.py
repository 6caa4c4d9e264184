"""`scripts/tidy.py` joins sources, and must still find what clang-tidy finds in each alone."""

import json
import re
import subprocess
import sys

from checkout import ROOT

CLEAN = """#include "Shared.h"
using shapes::area;
static int helper() { return area(); }
int NAME() { return helper(); }
"""
#: Each is a line, and the check that it breaks.
FAULTS = {
    "using shapes::area;": "misc-unused-using-decls",
    "int Bad_Name();": "readability-identifier-naming",
    "int __reserved();": "bugprone-reserved-identifier",
    "bool same(int x) { return x == x; }": "misc-redundant-expression",
    "#define TWICE(x) x * 2": "bugprone-macro-parentheses",
    "double half(int x) { return x / 2 * 1.5; }": "bugprone-integer-division",
    "int broken() { return unknown; }": "clang-diagnostic-error",
}
HEADER = "#pragma once\nnamespace shapes {\nint area();\n} // namespace shapes\n"


def tidy(folder, sources, header=HEADER):
    (folder / "Shared.h").write_text(header)
    paths = [folder / f"{number}.cpp" for number in range(len(sources))]
    for path, text in zip(paths, sources):
        path.write_text(text)
    entry = {"file": str(paths[0]), "command": f"c++ -std=c++17 -o 0.o -c {paths[0]}"}
    (folder / "compile_commands.json").write_text(json.dumps([entry]))
    command = [sys.executable, ROOT / "scripts/tidy.py", "--builds", folder, "--sources", *paths]
    process = subprocess.run(command, capture_output=True, text=True)
    found = re.findall(r"/(\w+\.\w+):(\d+):\d+: error: .*\[([\w-]+)", process.stdout)
    return process.returncode, {(file, int(line), check) for file, line, check in found}


def test_sources_whose_private_names_clash_pass(tmp_path):
    assert tidy(tmp_path, [CLEAN.replace("NAME", name) for name in "abc"]) == (0, set())


def test_each_fault_is_found_on_its_line(tmp_path):
    sources = [f'#include "Shared.h"\n\n{line}\n' for line in FAULTS]
    sources += [CLEAN.replace("NAME", "a"), CLEAN.replace("NAME", "Clashing")]
    status, found = tidy(tmp_path, sources, HEADER + "int In_Header();\n")
    assert status == 1
    assert found >= {(f"{number}.cpp", 3, check) for number, check in enumerate(FAULTS.values())}
    naming = "readability-identifier-naming"
    assert found >= {("Shared.h", 5, naming), (f"{len(sources) - 1}.cpp", 4, naming)}
