"""The other ways to compile a kernel, and what those that are right say of a fault's cause.

A variant may `skip` passes, set `options`, use `extensions` or do `without` them, and turn
`ptxas_off`.
"""

from collections.abc import Iterable, Iterator, Sequence

from .. import _installed
from .._portable.trace import Record

#: Graft's own extensions that change a kernel's speed and not its meaning.
OPTIMISERS = ("align", "split")
#: Without one of these the others see different IR, so a fault may vanish wherever it lies.
_GROUNDWORK = (
    "common.",
    "ttir.convert_to_ttgpuir",
    "ttir.loop_aware_cse",
    "ttir.rewrite_tensor",
    "ttir.triton_licm",
    "ttgpuir.accelerate_matmul",
    "ttgpuir.assign_latencies",
    "ttgpuir.coalesce",
    "ttgpuir.optimize_dot_operands",
    "ttgpuir.remove_layout_conversions",
    "ttgpuir.schedule_loops",
)
_PIPELINER = "ttgpuir.pipeline"
#: For launches that the CPU cannot judge. None of these should change a result.
HARMLESS: list[Record] = [
    {"ptxas_off": True},
    {"skip": _PIPELINER},
    {"skip": "ttir.combine"},
    {"skip": "ttir.reorder_broadcast"},
    {"skip": "ttgpuir.fuse_nested_loops"},
    {"skip": "ttgpuir.optimize_thread_locality"},
]
_SPECIALIZERS = ("nvidia.hopper.hopper_warpspec", "ttgpuir.warp_specialize")
#: Groundwork that a kernel runs without, though slowly.
_DISPENSABLE = ("ttgpuir.coalesce", "ttgpuir.optimize_dot_operands", "ttgpuir.accelerate_matmul")


def variants(kernel: Record, target: Record, passes: Sequence[str]) -> Iterator[Record]:
    for name in dict.fromkeys(anchor.partition("#")[0] for anchor in passes):
        if name != "ttir.convert_to_ttgpuir":
            yield {"skip": name}
    options = {"num_stages": 3, "num_warps": 4, "num_ctas": 1, **kernel["options"]}
    for name, values in (("num_ctas", [1]), ("num_stages", [1, 2]), ("num_warps", [1, 2, 4, 8])):
        yield from ({"options": {name: value}} for value in values if value != options[name])
    if target["backend"] == "cuda":
        yield {"ptxas_off": True}
    if "errata" in _installed.extensions() and "errata" not in kernel["extensions"]:
        yield {"extensions": ["errata"]}
    yield from ({"without": [name]} for name in OPTIMISERS if name in kernel["extensions"])


def conservative(kernel: Record, target: Record) -> Record:
    """With as little as can be of what is known to go wrong."""
    passes = *(each["skip"] for each in HARMLESS if "skip" in each), *_SPECIALIZERS
    return {
        "conservative": True,
        "skip": " ".join(passes),
        # Gluon's layouts count the CTAs.
        "options": {"num_stages": 1} if kernel["gluon"] else {"num_stages": 1, "num_ctas": 1},
        "ptxas_off": target["backend"] == "cuda",
        "extensions": ["errata"],
        "without": list(OPTIMISERS),
    }


def in_rounds(kernel: Record, target: Record, passes: Sequence[str]) -> list[list[Record]]:
    """Those variants that are fit to run in a program's own process, the likeliest cures first.

    Without some of Triton's passes, such as the one that puts in fences, a kernel may fault.
    """
    likely, others, slow = [], [], []
    for variant in variants(kernel, target, passes):
        name = variant.get("skip", "")
        if "num_warps" in variant.get("options", ()):
            others.append(variant)
        elif not name or variant in HARMLESS or name in _SPECIALIZERS:
            likely.append(variant)
        elif name in _DISPENSABLE:
            slow.append(variant)
        elif name.startswith(("ttir.", "ttgpuir.")) and suspects([name]):
            others.append(variant)
    return [likely, others, slow, [conservative(kernel, target)]]


def describe(variant: Record) -> str:
    if "conservative" in variant:
        return "compile without the optional passes, with num_stages=1 and DISABLE_PTXAS_OPT=1"
    if "without" in variant:
        return f"switch off {variant['without'][0]}"
    if "skip" in variant:
        return f"skip the pass {variant['skip']}"
    if "options" in variant:
        return "launch with " + ", ".join(f"{k}={v}" for k, v in variant["options"].items())
    return "set DISABLE_PTXAS_OPT=1" if "ptxas_off" in variant else "import triton_graft_errata"


def _skipping_code(name: str, kernel: str) -> str:
    return (
        "import triton_graft\n"
        '@triton_graft.register("workaround", __name__).hook("source")\n'
        "def skip(compilation):\n"
        f"    if compilation.name == {kernel!r}:\n"
        f"        compilation.skip({name!r})"
    )


def suspects(passes: Iterable[str]) -> list[str]:
    return [name for name in dict.fromkeys(passes) if not name.startswith(_GROUNDWORK)]


def blame(cures: Sequence[Record]) -> str:
    """The culprit or "", from the variants that gave the right result, in the passes' order."""
    cures = [each for each in cures if "conservative" not in each]
    skipped = suspects(each["skip"] for each in cures if "skip" in each)
    if _PIPELINER in skipped:
        return _PIPELINER  # Its faults are races, which any change of timing can hide.
    if any("ptxas_off" in each for each in cures):
        return "ptxas"
    # An earlier pass may only prepare what a later one gets wrong.
    return skipped[-1] if skipped else ""


def best_first(cures: Sequence[Record]) -> list[Record]:
    culprit = blame(cures)

    def rank(variant: Record) -> int:
        if {"extensions", "without"} & set(variant):
            return 0
        if {"num_stages", "num_ctas"} & set(variant.get("options", ())):
            return 1
        return 2 if variant.get("skip", "ptxas" * ("ptxas_off" in variant)) == culprit != "" else 3

    return sorted(cures, key=rank)


def explain(kernel: Record, cures: Sequence[Record]) -> Record:
    """The culprit and the best workaround, from the variants that gave the right result."""
    ordered = best_first(cures)
    workaround = describe(ordered[0]) if ordered else ""
    if ordered and "skip" in ordered[0]:
        workaround += ":\n" + _skipping_code(ordered[0]["skip"], kernel["name"])
    return {"culprit": blame(cures), "workaround": workaround, "cures": [*map(describe, ordered)]}
