"""What workers do: make a kernel or a smaller one, compile it, run it and compare the results."""

import contextlib
import faulthandler
import functools
import importlib
import inspect
import runpy
import signal
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

import triton_graft
from triton_graft import features

from .. import _compile, _installed
from .._check import steering
from .._portable import worker
from .._portable.trace import Record
from . import edits, generator, harness, model, script
from .case import Case

#: The CPU back end gets the kernels of a Hopper GPU, which have every feature.
_RICHEST = {"backend": "cuda", "arch": 90, "warp_size": 32}
_SCALING_AMD = ("gfx942", "gfx950")


@functools.cache
def abilities(backend: str, arch: Any, warp_size: int) -> frozenset[str]:
    """What the installed Triton lets a kernel do on this target."""
    if backend == "cpu":
        return abilities(**_RICHEST)
    options = triton.compiler.make_backend(GPUTarget(backend, arch, warp_size)).parse_options({})
    has_tma = backend == "cuda" and arch >= 90
    has_descriptors = has_tma or features.has_pass("ttir.rewrite_tensor_descriptor_to_pointer")
    found = {
        "float8e5": "fp8e5" in options.supported_fp8_dtypes,
        "float8e4nv": "fp8e4nv" in options.supported_fp8_dtypes,
        "tf32x3": "tf32x3" in options.allowed_dot_input_precisions,
        "clusters": has_tma and arch < 120,
        "descriptors": has_descriptors and features.has("device_descriptors"),
        "host descriptors": has_descriptors and features.has("host_descriptors"),
        "descriptor atomics": has_tma
        and hasattr(getattr(tl, "tensor_descriptor", 0), "atomic_add"),
        "warp_specialize": has_tma and features.has("warp_specialized_loops"),
        "dot_scaled": arch in _SCALING_AMD if backend == "hip" else arch >= 80,
        "block pointers": features.has("block_pointer_ops"),
        "ptx": backend == "cuda",
        "wide warps": warp_size == 64,
        "masked histograms": "mask" in inspect.signature(tl.histogram).parameters,
    }
    return frozenset(name for name, has in found.items() if has)


@contextlib.contextmanager
def _only_these_errata(ids: list[str]) -> Iterator[None]:
    extension = importlib.import_module(_installed.extensions()["errata"]).extension
    before = extension.options["only"]
    extension.configure(only=ids)
    try:
        yield
    finally:
        extension.configure(only=before)


@contextlib.contextmanager
def _compiling(variant: Record) -> Iterator[None]:
    """`variant` may add `extensions` or go `without` one, keep only some `errata`, `skip` a pass
    and turn `ptxas_off`.
    """
    with contextlib.ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        # An extension that fails and steps aside has a fault too.
        warnings.filterwarnings("error", ".*compiling kernel without ", triton_graft.GraftWarning)
        stack.enter_context(steering.only_with(variant.get("extensions", [])))
        if "without" in variant:
            stack.enter_context(triton_graft.disabled(variant["without"]))
        if "errata" in variant:
            stack.enter_context(_only_these_errata(variant["errata"]))
        if "skip" in variant:
            stack.enter_context(steering.steered(skip=variant["skip"]))
        if "ptxas_off" in variant:
            stack.enter_context(steering.variable("DISABLE_PTXAS_OPT", "1"))
        yield


def _arguments(case: Case, tensors: dict[str, Any]) -> list[Any]:
    descriptors = []
    for each in case.descriptors.values():
        kind = importlib.import_module("triton.tools.tensor_descriptor").TensorDescriptor
        descriptors.append(
            kind(tensors[each["buffer"]], each["shape"], each["strides"], each["block"])
        )
    return [*tensors.values(), *case.scalars.values(), *descriptors]


def _build(kernel: Any, case: Case, target: Record) -> Any:
    source = ASTSource(kernel, script.signature(case), {}, script.attributes(case, target))
    return triton.compile(source, target=GPUTarget(**target), options=case.options)


def _launch(kernel: Any, case: Case, outcome: model.Outcome, tensors: dict[str, Any]) -> str:
    """What is wrong with the result."""
    worker.note(is_launching=True)
    try:
        kernel[(case.programs,)](*_arguments(case, tensors), **case.options)
        actual = {k: harness.to_host(v, outcome.after[k].dtype) for k, v in tensors.items()}
    except Exception:
        # From here on, any error makes the worker retire.
        worker.note(on_device=True)
        raise
    differences = (harness.difference(k, v, outcome.after[k]) for k, v in actual.items())
    return next(filter(None, differences), "")


def _judge(
    case: Case, outcome: model.Outcome, target: Record, runs: bool, variant: Record
) -> Record:
    case = case.with_(options={**case.options, **variant.get("options", {})})
    is_cpu = target["backend"] == "cpu"
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        path = Path(folder, "kernel.py")
        path.write_text(script.IMPORTS + case.source)
        if is_cpu:
            import triton_graft_cpu

            stack.enter_context(triton_graft_cpu.active())
        elif runs:
            stack.enter_context(triton_graft.disabled("cpu"))
            # It builds its helpers on first use, and those belong in the worker's lasting cache.
            triton.runtime.driver.active.get_current_target()
        stack.enter_context(_compiling(variant))
        kernel = runpy.run_path(str(path))["kernel"]
        with steering.variable("TRITON_CACHE_DIR", folder):
            if runs:
                device = "cpu" if is_cpu else "cuda"
                tensors = {k: harness.to_device(v, device) for k, v in outcome.before.items()}
                arguments = _arguments(case, tensors)
                compiled = kernel.run(*arguments, grid=None, warmup=True, **case.options)
            else:
                compiled = _build(kernel, case, target)
        found = {"errata": sorted(triton_graft.kernel_data(compiled, "errata"))}
        if not is_cpu:
            used = {
                "shared": compiled.metadata.shared,
                "tensor_memory": getattr(compiled.metadata, "tmem_size", None) or 0,
            }
            for _, message in _compile.over_limits(used, target):
                return {**found, "verdict": "unjudged", "message": f"it {message}"}
        if not runs:
            return {**found, "verdict": "compiled"}
        try:
            message = _launch(kernel, case, outcome, tensors)
        except triton.OutOfResources as error:
            return {**found, "verdict": "unjudged", "message": f"it needs more {error.name}"}
        return {**found, "verdict": "wrong" if message else "right", "message": message}


def _attempt(case: Case, outcome: model.Outcome, facts: Record, **how: Any) -> Record:
    facts = {**facts, "case": vars(case)}
    worker.note(**facts)
    # The timeout then leaves a stack, which says in what stage the compiler hangs.
    faulthandler.register(signal.SIGALRM, chain=True)
    result = _judge(case, outcome, **how)
    return (
        result
        if result["verdict"] in ("right", "compiled") and "edit" not in facts
        else facts | result
    )


def try_seed(seed: int, target: Record, runs: bool, variant: Record) -> Record:
    """A task. Unless all is well, its result has the `case`."""
    case, outcome = generator.generate(seed, abilities(**target))
    return _attempt(case, outcome, {}, target=target, runs=runs, variant=variant)


def try_case(case: Record, **how: Any) -> Record:
    """A task."""
    return _attempt(Case(**case), model.run(Case(**case)), {}, **how)


def try_edit(case: Record, start: int, **how: Any) -> Record:
    """A task, which tries the first legal `edit` from this number on, if there is one."""
    for number, smaller, outcome in edits.legal(Case(**case), start):
        return _attempt(smaller, outcome, {"edit": number}, **how)
    return {}
