"""Runs a sample of a library's own tests on the pretended GPU. Other options go to pytest."""

import argparse
import dataclasses
import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent


@dataclasses.dataclass(frozen=True)
class Suite:
    #: Patterns of the files that test Triton kernels, from the root of the source.
    tests: str
    #: The folder that holds the package.
    source: str = "."
    #: With a plugin from this folder, this is all the set-up that the suite gets.
    variables: dict[str, str] = dataclasses.field(default_factory=dict)
    plugin: str | None = None


#: For a library that uses what the newest Triton has dropped.
COMPAT = {"GRAFT_EXTENSIONS": "compat"}
SUITES = {
    "conch": Suite("tests/*_test.py"),
    "mamba": Suite("tests/ops/triton/test_*.py"),
    "flash-attn": Suite(
        "tests/ops/triton/test_*.py tests/losses/test_cross_entropy.py tests/test_rotary.py",
        variables=COMPAT,
        plugin="flash_attn_setup",
    ),
    "vllm": Suite(
        "tests/kernels/attention/test_triton_*.py tests/kernels/attention/test_*_triton.py "
        "tests/kernels/attention/test_lightning_attn.py tests/kernels/fla/test_*.py "
        "tests/kernels/mamba/test_causal_conv1d.py tests/kernels/mamba/test_mamba_ssm_ssd.py "
        "tests/kernels/quantization/test_awq_triton.py tests/kernels/quantization/test_triton_*.py",
        plugin="vllm_setup",
    ),
    "flaggems": Suite("tests/test_*_ops.py", "src", {"GEMS_VENDOR": "nvidia", **COMPAT}),
    "liger": Suite(
        # This leaves out the tests of its CuTe and cuTile kernels.
        "test/transformers/test_[!c]*.py test/transformers/test_c[!u]*.py",
        "src",
    ),
    "fla": Suite("tests/ops/test_*.py tests/modules/test_*.py", variables=COMPAT),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("library", choices=SUITES)
    parser.add_argument("folder", type=Path, help="the root of the library's source")
    parser.add_argument("--files", help="patterns of test files, in place of the usual ones")
    parser.add_argument("--sample", default="40", help="how many tests to run; 0 is all")
    parser.add_argument("--timeout", default="120", help="seconds for each; needs pytest-timeout")
    options, rest = parser.parse_known_args()
    suite, folder = SUITES[options.library], options.folder.resolve()
    patterns = (options.files or suite.tests).split()
    files = sorted({str(it.relative_to(folder)) for each in patterns for it in folder.glob(each)})
    if not files:
        parser.error(f"{folder} has no file like {patterns[0]}")
    plugins = ["triton_graft_cpu.pytest_plugin", "sample", suite.plugin, "no:cacheprovider"]
    path = [folder / suite.source, HERE, os.environ.get("PYTHONPATH")]
    return subprocess.run(
        [
            *(sys.executable, "-m", "pytest", "--graft-redirect-cuda"),
            *(f"-p{each}" for each in plugins if each),
            *("--continue-on-collection-errors", f"--timeout={options.timeout}"),
            *(f"--sample={options.sample}", *rest, *files),
        ],
        cwd=folder,
        env={
            **suite.variables,
            **os.environ,
            "PYTHONPATH": os.pathsep.join(str(each) for each in path if each),
        },
    ).returncode


if __name__ == "__main__":
    sys.exit(main())
