"""Runs the catalogue's detectors on each kernel, and acts on what they find."""

import functools
import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import triton

import triton_graft
from triton_graft import Compilation, CompileError, Failure, Patch, system

from . import _code, _frontend, _rescue
from ._catalogue import CATALOGUE, checked_ids
from ._erratum import Erratum, oldest_possible_release

_TRITON_FOLDER = os.path.dirname(triton.__file__) + os.sep


_switched_off = sorted(checked_ids(system.listed("GRAFT_ERRATA_OFF")))
_is_asked_for = "errata" in system.listed_extensions("GRAFT_EXTENSIONS")

extension = triton_graft.register(
    "errata",
    __package__,
    plugin=Path(__file__).with_name("liberrata.so"),
    on_failure="warn",
    launch_facts="overlap",
    options={
        # What has been asked for by name. Until something is, everything is on.
        "only": sorted(CATALOGUE) if _is_asked_for else None,
        "off": _switched_off,
        # For `graft errata script.py`: cure nothing, and append the findings to this file.
        "log": os.environ.get("GRAFT_ERRATA_LOG"),
    },
)
_frontend.extension = extension


def enable(only: str | Iterable[str] | None = None) -> None:
    """Switches on all errata, or only these and any that were asked for before."""
    wanted = checked_ids(CATALOGUE if only is None else only)
    extension.configure(only=sorted(wanted.union(extension.options["only"] or ())))
    extension.enable()


def disable(erratum: str, *more: str) -> None:
    """Switches errata off, whatever `enable` is told before or after."""
    extension.configure(off=sorted(checked_ids([erratum, *more, *extension.options["off"]])))


def selected() -> list[Erratum]:
    options = extension.options
    only, off = options["only"], options["off"]
    return [CATALOGUE[id] for id in (CATALOGUE if only is None else only) if id not in off]


def _detectors(point: str, compilation: Compilation) -> list[str]:
    # Gluon has no ttir stage.
    points = {"ttir", "ttgir"} if compilation.is_gluon and point == "ttgir" else {point}
    return [
        each.id
        for each in sorted(selected(), key=lambda each: each.goes_last)
        if points & {each.at, each.again_at}
        and (each.in_gluon or not compilation.is_gluon)
        and (not each.needs_cluster or getattr(compilation.options, "num_ctas", 1) > 1)
        and each.affects(compilation.target)
    ]


def _may_be_hit(point: str, compilation: Compilation) -> bool:
    signs = [CATALOGUE[id].ttgir_sign for id in _detectors(point, compilation)]
    if point != "ttgir" or not signs or not all(signs):
        return bool(signs)
    return bool(re.search("|".join(signs), compilation.ir))


def _pass_options(point: str, compilation: Compilation) -> dict[str, Any]:
    own_warps = [each.get("num_warps", 1) for each in compilation.function_options.values()]
    return {
        "ids": _detectors(point, compilation),
        "cure": not extension.options["log"],
        "overlap": compilation.arguments_may_overlap,
        "ttgir": point == "ttgir",
        "last_trips": compilation.target.backend == "hip",
        "release": oldest_possible_release(),
        "num_warps": compilation.options.num_warps,
        "most_warps": max([compilation.options.num_warps, *own_warps]),
        "num_stages": getattr(compilation.options, "num_stages", 1),
        "warp_size": compilation.target.warp_size,
    }


def _users_line(stack: list[Any]) -> tuple[str, int]:
    lines = [each for each in stack if not each[0].startswith(_TRITON_FOLDER)]
    file, line = (lines or stack or [("<unknown>", 0)])[0]
    return file, line


def _act(compilation: Compilation, erratum: Erratum, finding: dict[str, Any]) -> None:
    file, line = _users_line(finding["where"])
    lines = compilation.data.setdefault(erratum.id, [])
    if [file, line] not in lines:
        lines.append([file, line])
    if log := extension.options["log"]:
        with open(log, "a") as stream:
            stream.write(json.dumps([file, line, compilation.name, erratum.id]) + "\n")
    elif "refusal" in finding:
        message = f"{file}:{line}: {erratum.id}: {finding['refusal']}"
        raise CompileError(message, extension.name, file, line)
    else:
        compilation.remark(f"{erratum.id}: {erratum.fault} Cure: {erratum.cure}", file, line)
        compilation.set_options(**erratum.options)
        if erratum.skip:
            compilation.skip(erratum.skip, required=False)


def _act_on_findings(compilation: Compilation) -> None:
    compilation.depend_on_overlap(compilation.data.pop("pairs", ()))
    found = compilation.data.pop(_frontend.FOUND, {}) | compilation.data.pop("found", {})
    for id, findings in found.items():
        for finding in findings:
            _act(compilation, CATALOGUE[id], finding)


@extension.rescuer
def _survive(failure: Failure, compilation: Compilation) -> Any:
    erratum = _rescue.ERRATUM
    if erratum not in selected():
        return None
    remedy = _rescue.search(failure, compilation)
    if remedy and extension.options["log"]:
        _act(compilation, erratum, {"where": [_rescue.first_line(compilation)]})
        return None
    return remedy


_rescue.add_steps(extension)
for _point in ("source", "ttir", "ttgir"):
    extension.add_pass(
        "errata",
        at=_point,
        options=functools.partial(_pass_options, _point),
        when=functools.partial(_may_be_hit, _point),
    )
    extension.hook(_point)(_act_on_findings)


def _edit(stage: str, text: str, compilation: Compilation) -> str:
    for erratum in selected():
        is_chosen = erratum.at is None or erratum.id in compilation.data
        if stage in erratum.edits and is_chosen and erratum.affects(compilation.target):
            cured, offsets = erratum.edits[stage](text)
            for offset in offsets:
                _act(compilation, erratum, {"where": _code.SOURCE_LINES[stage](text, offset)})
            text = text if extension.options["log"] else cured
    return text


for _stage in _code.SOURCE_LINES:
    extension.edit(_stage)(functools.partial(_edit, _stage))


@extension.patcher
def _hook_front_end(patch: Patch) -> None:
    for erratum in selected():
        if erratum.patch and erratum.affects_release():
            erratum.patch(patch)
