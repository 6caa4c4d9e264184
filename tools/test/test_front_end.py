"""The witness that runs a kernel as Python."""

import subprocess
import sys

from conftest import PROGRAMS

WITHOUT_ERRATA = """
import sys
from triton_graft_tools import _installed
from triton_graft_tools._check import tasks
from triton_graft_tools._portable.trace import Trace

_installed.extensions().pop("errata", None)
trace = Trace(sys.argv[1])
for launch in trace.records("launches"):
    result = tasks.judge_recording(sys.argv[1], launch["id"])
    told = result.get("front_end") or result["python"]
    print(trace.read("kernels", launch["kernel"])["name"], result["verdict"], told)
"""


def lines_of(*command):
    return set(subprocess.check_output([sys.executable, *command], text=True).splitlines())


def test_python_finds_what_the_front_end_has_misread_and_nothing_else(record):
    trace, _ = record("front_end.py")
    expected = {"meant_otherwise right ", "narrow_floats right ", "not_a_number right maxnumf"}
    for name, is_right in map(str.split, lines_of(PROGRAMS / "front_end.py")):
        expected.add(
            f"{name} right " if is_right == "True" else f"{name} wrong {{'witness': 'Python'}}"
        )
    assert "negative_step wrong {'witness': 'Python'}" in expected
    assert lines_of("-c", WITHOUT_ERRATA, trace) == expected
