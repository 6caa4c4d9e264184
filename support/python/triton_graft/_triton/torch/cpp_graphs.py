"""Tells of the graphs whose C++ wrapper launches Triton's kernels, where Python cannot see."""

import re
import sys
from collections.abc import Callable
from typing import Any

from ..._patch import Patch
from ..gates import run_unexamined

_GRAPH, _OUTPUT = "torch._inductor.graph", "torch._inductor.output_code"
#: How the wrapper launches a kernel on a GPU, and on the CPU back end.
_LAUNCH = re.compile(r"\b(call_triton_\w*|launchKernel|graft_launch_\w*)\(")


def report(patch: Patch, listener: Callable[[str], object]) -> None:
    """Calls `listener(path)` with the generated file of each, from Inductor's cache or not."""

    def finish(stock: Any, graph: Any, *args: Any, **kwargs: Any) -> Any:
        if graph.fx_kwargs.get("cpp_wrapper") and _LAUNCH.search(graph.source_code):
            files = sys.modules["torch._inductor.codecache"]
            listener(files.get_path(graph.cache_key, "py")[2])
        return stock(graph, *args, **kwargs)

    def wrap(module: str, kind: str, method: str, wrapper: Callable[..., Any]) -> None:
        patch.when_imported(
            module, lambda: patch.wrap(getattr(sys.modules[module], kind), method, wrapper)
        )

    wrap(_OUTPUT, "CompiledFxGraph", "post_compile", finish)
    # It launches the kernels to tune them. The wrapper would not run what an examiner settled on.
    wrap(_GRAPH, "GraphLowering", "codegen_with_cpp_wrapper", run_unexamined)
