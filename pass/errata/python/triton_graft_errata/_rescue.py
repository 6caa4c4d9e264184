"""Looks for a way round when Triton fails on a kernel, and compiles it that way."""

import itertools
import re
from typing import Any

from triton_graft import Compilation, CompileError, Extension, Failure

from ._catalogue import CATALOGUE
from ._errata.unlisted_crash import ERRATUM
from ._remedies import REMEDIES, Remedy

#: What ptxas says of mistakes in inline assembly, and of too few registers.
_BAD_ASSEMBLY = re.compile("Parsing error|Not a name of any known instruction|Unknown symbol")
_NO_REGISTERS = re.compile("Insufficient registers|Register allocation failed")
#: With another value of these, threads have other numbers.
_SHAPE_THE_BLOCK = {"num_warps", "num_ctas"}


def _may_help(remedy: Remedy, failure: Failure, compilation: Compilation) -> bool:
    if not (failure.is_plain or remedy.for_any_kernel):
        return False
    if failure.stage == "cubin" and not remedy.for_ptxas:
        return False
    if "ptx_options" in remedy.options:
        return failure.stage == "cubin" and not getattr(compilation.options, "ptx_options", True)
    # An erratum has set this option, and may not once another remedy has changed the code.
    if any(
        each.id in compilation.data and each.options == remedy.options != {}
        for each in CATALOGUE.values()
    ):
        return True
    if remedy.skip:
        return any(each.partition("#")[0] in remedy.skip for each in compilation.passes_run)
    return (
        bool(remedy.rewrite)
        or remedy.removes_dead_code
        or any(
            getattr(compilation.options, name) != value for name, value in remedy.options.items()
        )
    )


def search(failure: Failure, compilation: Compilation) -> dict[str, Any] | None:
    """Tries each remedy alone, and then ever more of them together."""
    has_limit, text = getattr(compilation.options, "maxnreg", None), str(failure.error)
    if _BAD_ASSEMBLY.search(text) or (has_limit and _NO_REGISTERS.search(text)):
        return None
    names = [name for name, each in REMEDIES.items() if _may_help(each, failure, compilation)]

    def first(*choices: list[str]) -> Any:
        trials = [{"names": each, "stage": failure.stage} for each in choices]
        return failure.first_that_compiles(trials)

    if found := first(*([name] for name in names)):
        return dict(found)
    # Several values of one option cannot be had together.
    names = [name for name in names if "num_warps" not in REMEDIES[name].options]
    _, *piles = list(itertools.accumulate([name] for name in names)) or [[]]
    if not (found := first(*piles)):
        return None
    while len(pile := found["names"]) > 2:
        *others, needed = pile
        pairs = ([other, needed] for other in others)
        shorter = ([name for name in pile if name != other] for other in reversed(others))
        if not (smaller := first(*pairs, *shorter)):
            break
        found = smaller
    return dict(found)


def first_line(compilation: Compilation) -> tuple[str, int]:
    code = compilation.source.fn.fn.__code__
    return code.co_filename, code.co_firstlineno


def _chosen(compilation: Compilation) -> list[Remedy]:
    return [REMEDIES[name] for name in compilation.remedy["names"]] if compilation.remedy else []


def _set_options(compilation: Compilation) -> None:
    for remedy in _chosen(compilation):
        compilation.set_options(**remedy.options)


def _skip_passes(compilation: Compilation) -> None:
    if not (remedies := _chosen(compilation)):
        return
    rewritten, names_threads = map(compilation.data.pop, ("rewritten", "names_threads"))
    if not rewritten and all(each.rewrite and not (each.options or each.skip) for each in remedies):
        raise CompileError("the remedy changes nothing")
    if names_threads and any(_SHAPE_THE_BLOCK & each.options.keys() for each in remedies):
        raise CompileError("inline assembly counts on the number of threads")
    for remedy in remedies:
        if remedy.skip:
            compilation.skip(remedy.skip, required=False)
    compilation.data[ERRATUM.id] = [list(first_line(compilation))]
    compilation.warn(
        f"{ERRATUM.id}: Triton failed on {compilation.name} in its {compilation.remedy['stage']} "
        f"stage, so it was compiled {' and '.join(compilation.remedy['names'])}"
    )


def add_steps(extension: Extension) -> None:
    """They come before those of the catalogue, which then sees what will really be compiled."""
    extension.hook("start")(_set_options)
    extension.add_pass(
        "errata-remedy",
        at="source",
        options=lambda compilation: {
            "rewrites": [each.rewrite for each in _chosen(compilation) if each.rewrite]
        },
        when=_chosen,
    )
    extension.hook("source")(_skip_passes)
    extension.add_pass(
        "errata-remedy",
        at="ttir",
        options={"dead_code": True},
        when=lambda compilation: any(each.removes_dead_code for each in _chosen(compilation)),
    )
