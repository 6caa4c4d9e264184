"""Runs the code generator, graft-cpu."""

import functools
import json
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from sys import modules
from types import ModuleType
from typing import Any

import triton_graft
from triton_graft.backend import Compiler, Options

from . import _checks, _coverage, _language, _launcher

TOOL = Path(__file__).parent / "bin" / "graft-cpu"


@functools.cache
def host_processor() -> dict[str, str]:
    """This machine's "triple", "cpu" and "features", as LLVM names them."""
    output = subprocess.run([TOOL, "--print-host"], check=True, capture_output=True).stdout
    return dict(json.loads(output))


@functools.cache
def tool_digest() -> str:
    return TOOL.with_suffix(".sha256").read_text()


class CpuCompiler(Compiler):
    name = "cpu"
    stages = ("loops", "llir", "asm", "obj")

    @staticmethod
    def variant() -> object:
        checks = _launcher.check_requested()
        return (checks, "coverage") if "coverage" in modules and _coverage.measurement() else checks

    def default_options(self) -> Mapping[str, Any]:
        if is_covered := bool(_coverage.measurement()):
            _coverage.mark_functions()
        return {
            # The cache knows no file names, and would skip the kernel's `constexpr_function`s.
            "always_compile": is_covered,
            "cpu_coverage": is_covered,
            "cpu_check": _launcher.check_requested(),
            "cpu_forced_debug": False,
            "cpu_general": False,
            "cpu_features": "",
            "cpu_exact_dots": False,
            "default_dot_input_precision": "ieee",
            "supported_fp8_dtypes": ("fp8e4nv", "fp8e5", "fp8e4b8", "fp8e5b16", "fp8e4b15"),
        }

    def parse_options(self, options: Mapping[str, Any]) -> Options:
        parsed = super().parse_options(options)
        if "asserts" in _checks.chosen(parsed.cpu_check) and not parsed.debug:
            # Only `debug` keeps `tl.device_assert`. It would also forbid sums that wrap on purpose.
            vars(parsed).update(debug=True, sanitize_overflow=False, cpu_forced_debug=True)
        return parsed

    def _processor(self) -> dict[str, str]:
        """A target's `arch` is empty, this machine's processor, or "TRIPLE:PROCESSOR"."""
        host = host_processor()
        triple, _, processor = str(self.target.arch).rpartition(":")
        if not triple and processor in ("", host["cpu"]):
            return host
        return {"triple": triple or host["triple"], "cpu": processor, "features": ""}

    def fingerprint(self) -> str:
        return f"{tool_digest()}-{self._processor()}"

    def get_module_map(self) -> dict[str, ModuleType]:
        return {"triton.language.extra.libdevice": _language.libdevice()}

    def get_codegen_implementation(self, options: Options) -> dict[str, Any]:
        if options.cpu_check:
            _language.prepare_for_checks()
        functions = super().get_codegen_implementation(options)
        return {**functions, "convert_custom_types": _language.convert_custom_types}

    def compile(
        self, ir: str, metadata: dict[str, Any], options: Options
    ) -> Mapping[str, str | bytes]:
        processor = self._processor()
        # This machine is the tool's default. Its list of features would swamp an error's message.
        is_foreign = processor != host_processor()
        texts = self.stages[:-1]
        checks = _checks.chosen(options.cpu_check)
        switches = {
            "--check": checks,
            f"--checks={','.join(sorted(checks))}": checks,
            "--general": options.cpu_general,
            "--exact-dots": options.cpu_exact_dots,
            "--no-fp-fusion": not options.enable_fp_fusion,
            f"--triple={processor['triple']}": is_foreign,
            f"--cpu={processor['cpu']}": is_foreign,
            f"--features={options.cpu_features}": options.cpu_features,
        }
        with tempfile.TemporaryDirectory(prefix="graft-cpu-") as folder:
            prefix = Path(folder, "kernel")
            command = [
                str(TOOL),
                "-",
                f"-o={prefix}",
                f"--keep={','.join(texts)}",
                *(switch for switch, wanted in switches.items() if wanted),
            ]
            triton_graft.run_tool(
                command, ir, extension="cpu", kernel=metadata["name"], metadata=metadata
            )
            metadata.update(json.loads(prefix.with_suffix(".json").read_text()))
            metadata["cpu_tool"] = tool_digest()
            return {
                **{stage: prefix.with_suffix(f".{stage}").read_text() for stage in texts},
                "obj": prefix.with_suffix(".o").read_bytes(),
            }
