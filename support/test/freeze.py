"""Writes frozen/RELEASE.mlir from the installed Triton. Run it once for each new release."""

import re
from pathlib import Path

import corpus

import triton_graft
from triton_graft import _bridge, _pipeline

SEPARATOR = "// -----\n"


def without_locations(text):
    lines = [line for line in text.splitlines() if line and not line.startswith("#loc")]
    location = r' loc\((?:[^()"]|"[^"]*"|\((?:[^()"]|"[^"]*")*\))*\)'
    return re.sub(location, "", "\n".join(lines)) + "\n"


def main():
    modules, run_point = [], _pipeline.Pipeline._run_point

    def keep(pipeline, point, module):
        if point == {"matmul": "ttgir", "block_pointer": "source"}.get(pipeline.kernel, "ttir"):
            text = without_locations(triton_graft.generic_text(module))
            modules.append(re.sub(r'libpath = "[^"]*"', 'libpath = ""', text))
        return run_point(pipeline, point, module)

    _pipeline.Pipeline._run_point = keep
    triton_graft.register("freeze", __name__)
    for kernel, target in corpus.CASES:
        if target.backend == "cuda":
            corpus.build(kernel, target, debug=kernel is corpus.control, sanitize_overflow=False)
    path = Path(__file__).parent / f"frozen/{corpus.RELEASE}.mlir"
    path.write_text(f"// {_bridge.export_flag()}\n" + SEPARATOR.join(modules))


if __name__ == "__main__":
    main()
