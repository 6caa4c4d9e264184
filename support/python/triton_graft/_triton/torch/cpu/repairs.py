"""Mends the places where Inductor takes a Triton kernel for a GPU's, or the CPU's for C++."""

from typing import Any

from torch._inductor import config, ir
from torch._inductor.codegen.cpp import CppScheduling
from torch._inductor.codegen.cpp_template_kernel import CppTemplateKernel
from torch._inductor.codegen.simd import SIMDScheduling
from torch._inductor.graph import GraphLowering
from torch._inductor.select_algorithm import AlgorithmSelectorCache

from ...._patch import Patch
from .graph import is_on_cpu, is_ours


def _passes_value(stock: Any, graph: Any, name: str) -> bool:
    """A GPU's kernel gets the value of a CPU's tensor of no dimensions. Ours can read it."""
    return not is_on_cpu(graph) and bool(stock(graph, name))


def _is_cpp(node: Any) -> bool:
    """Flex attention is a template in C++, and so are some of `max_autotune`'s matmuls."""
    return isinstance(node.get_template_node(), ir.CppTemplateBuffer)


def _can_fuse(stock: Any, scheduling: Any, first: Any, second: Any, *args: Any, **kw: Any) -> Any:
    return not (_is_cpp(first) or _is_cpp(second)) and stock(scheduling, first, second, *args, **kw)


def _write_template(stock: Any, scheduling: Any, node: Any, *args: Any, **kwargs: Any) -> Any:
    if not _is_cpp(node):
        return stock(scheduling, node, *args, **kwargs)
    cpp = CppScheduling(scheduling.scheduler)
    node.group = node.get_device(), cpp.group_fn(node.get_ranges())
    return cpp.codegen_template(node, *args, **kwargs)


def _render(stock: Any, *args: Any, **kwargs: Any) -> Any:
    """What a template has inside it is C++ too, and has the types of C++."""
    with config.patch({"cpu_backend": "cpp"} if config.cpu_backend == "triton" else {}):
        return stock(*args, **kwargs)


def _choose_now(stock: Any, *args: Any, **kwargs: Any) -> Any:
    """A choice that is put off is timed with its epilogue, which Inductor can do only on a GPU."""
    devices = (each.device for each in args if isinstance(each, ir.Layout))
    if kwargs.get("return_multi_template") and any(map(is_ours, devices)):
        kwargs["return_multi_template"] = False
    return stock(*args, **kwargs)


def install(patch: Patch) -> None:
    patch.wrap(GraphLowering, "is_unspec_arg", _passes_value)
    for name in ("can_fuse_vertical", "can_fuse_horizontal"):
        patch.wrap(SIMDScheduling, name, _can_fuse)
    patch.wrap(SIMDScheduling, "codegen_template", _write_template)
    patch.wrap(CppTemplateKernel, "render", _render)
    patch.wrap(AlgorithmSelectorCache, "__call__", _choose_now)
