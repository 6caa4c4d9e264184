"""The compiler half of a back end."""

import abc
import functools
import json
import os
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any, ClassVar

import triton
from triton.backends.compiler import BaseBackend, GPUTarget
from triton.runtime.cache import get_cache_manager

from ..._errors import GraftError
from ..._keys.digest import digest_package, digest_text
from ..._model import job as jobs
from ..._paths import PACKAGE
from .. import alike, attempt, launch_options
from ..posing import posed_target
from . import gpu_options, passes


class Options(SimpleNamespace):
    """A compilation's options as attributes: Triton's own, a GPU's and the back end's."""

    def hash(self) -> str:
        return digest_text(repr(sorted(vars(self).items())))


def _language_knobs() -> Any:
    """None before Triton 3.4."""
    return getattr(getattr(triton, "knobs", None), "language", None)


def _fuses_by_default() -> bool:
    if knobs := _language_knobs():
        return bool(knobs.default_fp_fusion)
    return os.environ.get("TRITON_DEFAULT_FP_FUSION", "1") == "1"


def with_binary(files: Mapping[str, str], key: str) -> Mapping[str, str]:
    """A compiled kernel's files. TRITON_STORE_BINARY_ONLY lists only the metadata of ours."""
    if len(files) > 2 or any(name.endswith((".cubin", ".hsaco")) for name in files):
        return files
    metadata = next(path for name, path in files.items() if name.endswith(".json"))
    name = json.loads(Path(metadata).read_text()).get("graft", {}).get("binary")
    return {**files, name: get_cache_manager(key).get_file(name)} if name else files


def _stores_binary_only() -> bool:
    if knobs := getattr(triton, "knobs", None):
        return bool(knobs.compilation.store_binary_only)
    return os.environ.get("TRITON_STORE_BINARY_ONLY") == "1"


def _front_end_options(name: str, target: GPUTarget) -> dict[str, Any]:
    """What some release's front end or launch path reads from the options."""
    return {
        "allowed_dot_input_precisions": ("tf32", "tf32x3", "ieee", "bf16x3", "bf16x6"),
        "arch": target.arch,
        "backend_name": name,
        "cluster_dims": (1, 1, 1),
        "debug": False,
        "default_dot_input_precision": "tf32",
        "deprecated_fp8_dot_operand_dtypes": (),
        "deprecated_fp8_dtypes": (),
        "enable_fp_fusion": _fuses_by_default(),
        "extern_libs": None,
        "instrumentation_mode": "",
        "launch_cooperative_grid": False,
        "max_num_imprecise_acc_default": 0,
        "num_ctas": 1,
        "num_stages": 3,
        "num_warps": 4,
        "sanitize_overflow": True,
        "supported_fp8_dtypes": ("fp8e4nv", "fp8e5", "fp8e4b8", "fp8e5b16"),
        "warp_size": target.warp_size,
    }


class Compiler(BaseBackend):
    """Turns a kernel's IR into what the back end's `Driver` loads."""

    #: The `backend` field of the targets that this compiles for.
    name: ClassVar[str]
    #: The keys that follow "ttir" in `kernel.asm`. The last is bytes, and the others are text.
    stages: ClassVar[tuple[str, ...]]

    @abc.abstractmethod
    def compile(
        self, ir: str, metadata: dict[str, Any], options: Options
    ) -> Mapping[str, str | bytes]:
        """Returns the output of each stage. `metadata["name"]` is the kernel's name.

        `ir` is generic MLIR text: the front end's output after the passes of other extensions,
        and before any of Triton's. What is added to `metadata` must be JSON, and is cached.
        """

    def fingerprint(self) -> str:
        """Stands for what `compile` depends on, beyond its input and its package's Python."""
        return ""

    def default_options(self) -> Mapping[str, Any]:
        """The back end's own launch options, and overrides of Triton's defaults.

        If `always_compile` is among them and true, no launch takes its kernel from the disk.
        """
        return {}

    @staticmethod
    def variant() -> object:
        """Called on each launch. If the result is true, kernels are cached under its text too.

        It is for a switch, read by `default_options`, that may change while the process runs.
        """
        return None

    # The rest is Triton's interface. A subclass may override the next two.

    def get_module_map(self) -> dict[str, ModuleType]:
        return {}

    def get_codegen_implementation(self, options: Options) -> dict[str, Any]:
        return {"min_dot_size": lambda lhs, rhs: (1, 1, 1)}

    @classmethod
    def supports_target(cls, target: GPUTarget) -> bool:
        return bool(target.backend == cls.name)

    @property
    def binary_ext(self) -> str:
        return self.stages[-1]

    def hash(self) -> str:
        sources = digest_package(PACKAGE), digest_package(type(self).__module__)
        parts = self.name, self.target.arch, self.fingerprint(), sources, jobs.cache_key(self)
        return digest_text(repr((*parts, posed_target())))

    def parse_options(self, options: Mapping[str, Any]) -> Options:
        values = {
            **dict.fromkeys(gpu_options.names()),
            **_front_end_options(self.name, self.target),
            **self.default_options(),
        }
        if job := jobs.running.get():
            values.update(job.request.backend_options.get(self.name, {}))
        values.update({key: options[key] for key in values if options.get(key) is not None})
        if getattr(_language_knobs(), "force_disable_fp_fusion", False):
            values["enable_fp_fusion"] = False
        parsed: Options = launch_options.add_to(Options(**values), self, options)
        return parsed

    def pack_metadata(self, metadata: Any) -> tuple[int, int, int]:
        return metadata.num_warps, metadata.num_ctas, metadata.shared

    def load_dialects(self, context: Any) -> None:
        pass

    def add_stages(self, stages: dict[str, Any], options: Options, language: Any = None) -> None:
        if getattr(language, "name", None) == "GLUON":
            raise GraftError(
                f"the {self.name} back end cannot run Gluon kernels, which are written for "
                "one kind of GPU"
            )
        outputs: dict[str, str | bytes] = {}
        schedule = attempt.start(self.target, options)

        def run_compiler(module: Any, metadata: dict[str, Any]) -> str | bytes:
            metadata["name"] = module.get_entry_func_name()
            generic = passes.run(schedule, module, metadata)
            # Code that computes a GPU's occupancy divides by this.
            metadata["shared"] = 1
            tail = alike.Tail(schedule, self.stages)
            outputs.update(tail.find(generic, metadata) or self.compile(generic, metadata, options))
            tail.finish(metadata)
            return hand_on(0, None, metadata)

        def hand_on(index: int, previous: Any, metadata: dict[str, Any]) -> str | bytes:
            if index and previous != outputs[self.stages[index - 1]]:
                raise GraftError(
                    f"{metadata['name']}: the {self.name} back end can have only its ttir "
                    f"overridden; remove the override of {self.stages[index - 1]}"
                )
            output = outputs[self.stages[index]]
            schedule.reach(f"[{self.stages[index]}]", output)
            if index == len(self.stages) - 1 and _stores_binary_only():
                if job := jobs.running.get():
                    job.confirm()
                name = metadata.setdefault("graft", {})["binary"] = f"binary.{self.binary_ext}"
                get_cache_manager(metadata["hash"]).put(output, name)
            return output

        # The module itself, which Triton may dump, override or give new locations.
        stages["ttir"] = lambda module, metadata: module
        stages[self.stages[0]] = run_compiler
        for index, stage in enumerate(self.stages[1:], 1):
            stages[stage] = functools.partial(hand_on, index)
        attempt.confirm_stages(stages)
