"""Reads the results of tests from JUnit XML."""

import functools
import os
import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from triton_graft import GraftError

from .._portable.exceptions import clip
from .._portable.trace import Record

#: By test id. An `outcome` is passed, failed, skipped, uncollected or unreached. Those that failed
#: or could not be collected have `failures`, and those that were skipped have a `reason`.
Results = dict[str, Record]

_MAX_TEXT, _MAX_LOG = 200_000, 32_000
#: If a test ran more than once, as on several machines, the last of these that it had counts.
_RANKS = ["skipped", "passed", "uncollected", "failed"]


def _on_disk(folder: str, parts: Sequence[str]) -> tuple[str, Sequence[str]] | None:
    """The file that a dotted name starts with, and the rest. A folder's name may hold dots too."""
    for count in range(1, len(parts) + 1):
        path = os.path.join(folder, ".".join(parts[:count]))
        if os.path.isdir(path) and (found := _on_disk(path, parts[count:])):
            return found
        if os.path.isfile(f"{path}.py"):
            return f"{path}.py", parts[count:]
    return None


def _scope(dotted: str, file: str) -> str:
    """`tests.GPU.test_a.TestB` is `tests/GPU/test_a.py::TestB`."""
    parts = dotted.split(".")
    if file.endswith(".py") and (stem := Path(file).stem) in parts:
        return "::".join([file, *parts[len(parts) - parts[::-1].index(stem) :]])
    if file.endswith(".py") and parts[0] in ("__main__", parts[-1]):  # As unittest writes it.
        return f"{file}::{parts[-1]}"
    if found := _on_disk("", parts):
        return "::".join([found[0], *found[1]])
    modules = [i for i, part in enumerate(parts) if re.fullmatch(r"test_.*|.*_test", part)]
    modules += [i for i, part in enumerate(parts) if not part.lstrip("_")[:1].isupper()]
    end = max(modules, default=0) + 1
    return "::".join(["/".join(parts[:end]) + ".py", *parts[end:]])


def _result(case: ElementTree.Element) -> Record:
    problems = [*case.findall("failure"), *case.findall("error")]
    if not problems:
        skip = case.find("skipped")
        if skip is None:
            return {"outcome": "passed"}
        return {"outcome": "skipped", "reason": skip.get("message", "")[:300]}
    log = clip(case.findtext("system-err", ""), _MAX_LOG)
    failures = []
    for problem in case.findall("failure") or problems[:1]:
        message = problem.get("message", "")
        if "crashed while running" in message:
            failures.append({"status": "crash", "text": "a crash of its worker", "log": log})
        else:
            text = clip(problem.text or message, _MAX_TEXT)
            failures.append({"status": "error", "text": text, "log": log})
    is_collection = problems[0].get("message") == "collection failure"
    return {"outcome": "uncollected" if is_collection else "failed", "failures": failures}


def read_junit(paths: Sequence[Path]) -> Results:
    results: Results = {}
    scope = functools.cache(_scope)
    for file in (f for p in paths for f in (sorted(p.rglob("*.xml")) if p.is_dir() else [p])):
        try:
            cases = ElementTree.parse(file).iter("testcase")
        except (ElementTree.ParseError, ValueError, LookupError) as error:
            raise GraftError(f"{file} is not valid JUnit XML: {error}") from None
        for case in cases:
            name, owner = case.get("name", ""), case.get("classname", "")
            if owner:
                test = f"{scope(owner, case.get('file', ''))}::{name}"
            else:  # A module or a folder that could not be collected.
                test = name if "/" in name else scope(name, "").replace(".py::", "/")
            result, known = _result(case), results.get(test, {"outcome": _RANKS[0]})
            if result["outcome"] == known["outcome"] == "failed":
                known["failures"] += result["failures"]
            elif _RANKS.index(result["outcome"]) >= _RANKS.index(known["outcome"]):
                results[test] = result
    if not results:
        raise GraftError(f"there are no test results in {', '.join(map(str, paths))}")
    return results
