"""Has `cpp_wrapper` and AOTInductor launch the CPU's Triton kernels.

Inductor compiles and tunes the kernels in a block of Python that it runs while it writes the C++.
We take them from there, and put their object files into that C++. PyTorch's own way to hand over
a CPU's kernels is not used: it exists for packages alone, and gives Inductor's kernels no grid.
"""

import contextvars
import dataclasses
import platform
import re
import sys
from typing import Any

import torch
from torch._higher_order_ops.triton_kernel_wrap import triton_kernel_wrapper_mutation
from torch._inductor import codecache, config, cpp_builder
from torch._inductor.codegen.cpp_utils import cexpr
from torch._inductor.codegen.cpp_wrapper_cpu import CppWrapperCpu
from torch._inductor.codegen.cpp_wrapper_cpu_array_ref import CppWrapperCpuArrayRef
from torch._inductor.codegen.wrapper import PythonWrapperCodegen, SymbolicCallArg
from torch._inductor.graph import GraphLowering
from torch._inductor.runtime.triton_heuristics import GridExpr
from torch._inductor.virtualized import V

from ...._errors import GraftError
from ...._patch import Patch
from . import back_end
from .back_end import StoredKernel
from .graph import is_on_cpu

_SETTINGS = {"triton.autotune_at_compile_time": True, "triton.multi_kernel": 0}
_IMPORTS = f"""
from {__name__} import Tuner
empty_strided_cpu = torch._C._dynamo.guards._empty_strided_cpu
"""
_OVERRIDES = "torch._inductor.codegen.cpu_device_op_overrides"
_PREFIX, _LOADER = "graft_launch_", "graft_load_kernels"
_PROCESSOR_FLAG = re.compile(r"(?<!\S)-?m(arch=|avx|amx|fma|f16c)\S*")


@dataclasses.dataclass
class _Kernels:
    """Those of one graph."""

    called: list[str] = dataclasses.field(default_factory=list)
    tuners: dict[str, Any] = dataclasses.field(default_factory=dict)
    finished: dict[str, StoredKernel] = dataclasses.field(default_factory=dict)


_tuning: contextvars.ContextVar[_Kernels] = contextvars.ContextVar("tuning")
_is_portable = contextvars.ContextVar("is_portable", default=False)


def _kernels_of(graph: Any) -> _Kernels | None:
    return getattr(graph and graph.wrapper_code, "_graft_kernels", None)


class Tuner:
    """Stands for one of Inductor's autotuners in its block of Python."""

    def __init__(self, name: str, tuner: Any) -> None:
        self._tuner = _tuning.get().tuners[name] = tuner

    def __getattr__(self, name: str) -> Any:
        return getattr(self._tuner, name)

    def run(self, *args: Any, **kwargs: Any) -> None:
        """The arguments are made up, so a kernel runs only if there is something to choose."""
        tuner = self._tuner
        if len(tuner.launchers) != 1 or tuner.inductor_meta.get("coordinate_descent_tuning"):
            tuner.run(*args, **kwargs)


def _finish(tuner: Any) -> StoredKernel:
    if not tuner.launchers:
        tuner.precompile()
    launcher = tuner.launchers[0]
    signature = launcher.bin.src.signature
    extra = tuner.inductor_meta.get("extra_launcher_args", ())
    parameters = {name: "i64" if name in extra else signature[name] for name in launcher.def_args}
    grid = GridExpr.from_meta(tuner.inductor_meta, launcher.config, mode="cpp")
    sizes = str(grid.x_grid), str(grid.y_grid), str(grid.z_grid)
    return StoredKernel(launcher.bin, parameters, grid.prefix, sizes)


def _spell(wrapper: Any, value: Any, kind: Any) -> str:
    if isinstance(kind, torch.dtype):
        is_on_stack = isinstance(wrapper, CppWrapperCpuArrayRef)
        return f"get_data_ptr_wrapper({value})" if is_on_stack else f"{value}.data_ptr()"
    if isinstance(value, float):
        return str(wrapper.generate_float_value(value))
    if isinstance(value, int):
        return f"int64_t({value % 2**64}ULL)" if abs(value) >= 2**63 else str(int(value))
    if isinstance(value, (str, SymbolicCallArg)):
        return str(value)
    return str(cexpr(V.graph.sizevars.simplify(value)))


def _has_users_kernel(graph: Any) -> bool:
    modules = (each for each in graph.module.modules() if isinstance(each, torch.fx.GraphModule))
    targets = (node.target for module in modules for node in module.graph.nodes)
    return any(target is triton_kernel_wrapper_mutation for target in targets)


def _generate(stock: Any, graph: Any) -> Any:
    is_ours = is_on_cpu(graph) and (config.cpu_backend == "triton" or _has_users_kernel(graph))
    with config.patch(_SETTINGS if is_ours else {}):
        return stock(graph)


def _define(stock: Any, wrapper: Any, name: str, body: str, *args: Any, **kwargs: Any) -> None:
    if not body.lstrip().startswith("async_compile.triton("):
        stock(wrapper, name, body, *args, **kwargs)
    else:
        PythonWrapperCodegen._define_kernel_helper(wrapper, name, body)


def _call(stock: Any, wrapper: Any, name: str, values: list[Any], **options: Any) -> None:
    if not options.get("triton", True):
        stock(wrapper, name, values, **options)
        return
    if wrapper.device != "cpu":
        raise GraftError(
            f"Inductor's C++ wrapper cannot launch {name} on the CPU in a graph that also uses "
            f"{wrapper.device}; compile the two parts apart"
        )
    kernels = vars(wrapper).setdefault("_graft_kernels", _Kernels())
    if name not in kernels.called:
        kernels.called.append(name)
        wrapper.kernel_autotune_calls.writeline(f"{name} = Tuner({name!r}, {name})")
    if name not in wrapper.kernel_autotune_names:
        PythonWrapperCodegen._generate_kernel_call_helper(wrapper, name, values, **options)
    typed = zip(values, options["arg_types"], strict=True)
    arguments = ", ".join(_spell(wrapper, *each) for each in typed)
    wrapper.writeline(f"{_PREFIX}{name}({arguments});")


def _tune(stock: Any, wrapper: Any) -> None:
    if not (kernels := getattr(wrapper, "_graft_kernels", None)):
        stock(wrapper)
        return
    wrapper.kernel_autotune_defs.splice(_IMPORTS)
    token = _tuning.set(kernels)
    try:
        stock(wrapper)
    finally:
        _tuning.reset(token)
    kernels.finished = {name: _finish(tuner) for name, tuner in kernels.tuners.items()}


def _all_kernels() -> dict[str, StoredKernel]:
    """The code that folds constants becomes a part of the main graph's."""
    if V.graph.is_const_graph:
        return {}
    parts = filter(None, map(_kernels_of, (V.graph.const_module, V.graph)))
    return {_PREFIX + name: kernel for part in parts for name, kernel in part.finished.items()}


def _add_kernels(stock: Any, wrapper: Any) -> None:
    stock(wrapper)
    if kernels := _all_kernels():
        source = back_end.target.embed(kernels, _LOADER, V.graph.aot_mode)
        wrapper.prefix._lines.insert(0, source)


def _load_with_model(stock: Any, wrapper: Any) -> None:
    stock(wrapper)
    if _all_kernels():
        lines = wrapper.prefix._lines
        assert lines[-1].strip() == "}"
        lines.insert(-1, f"    {_LOADER}();")


def _build_package(stock: Any, compiler: Any, graph: Any, *args: Any, **kwargs: Any) -> Any:
    """With no C++ kernels, the rest can be built to run anywhere, and so to refuse in words."""
    is_ours = config.cpu_backend == "triton" and any(map(_kernels_of, (graph, graph.const_module)))
    is_alone = not graph.wrapper_code.kernel_declarations.getvalue().strip()
    token = _is_portable.set(is_ours and is_alone and platform.machine() == "x86_64")
    try:
        return stock(compiler, graph, *args, **kwargs)
    finally:
        _is_portable.reset(token)


def _choose_flags(stock: Any, options: Any, *args: Any, **kwargs: Any) -> None:
    stock(options, *args, **kwargs)
    if _is_portable.get():
        for flags in (options.get_cflags(), options.get_passthrough_args()):
            flags[:] = filter(str.strip, (_PROCESSOR_FLAG.sub("", flag) for flag in flags))
        definitions = options.get_definitions()
        definitions[:] = [each for each in definitions if "CPU_CAPABILITY" not in each]


def _zero(stock: Any, wrapper: Any, name: str) -> str:
    return f"AOTI_TORCH_ERROR_CODE_CHECK(aoti_torch_zero_({name}.get()));"


def _guard_device(stock: Any, *args: Any) -> str:
    """Older releases write `with pass:` around a launch in their block of Python."""
    guard = str(stock(*args))
    return "torch.cpu.stream(None)" if guard == "pass" else guard


def install(patch: Patch) -> None:
    patch.wrap(GraphLowering, "codegen_with_cpp_wrapper", _generate)
    patch.wrap(CppWrapperCpu, "_define_kernel_helper", _define)
    for wrapper in (CppWrapperCpu, CppWrapperCpuArrayRef):
        patch.wrap(wrapper, "_generate_kernel_call_helper", _call)
    patch.wrap(CppWrapperCpu, "generate_and_run_autotune_block", _tune)
    patch.wrap(CppWrapperCpu, "finalize_prefix", _add_kernels)
    patch.wrap(CppWrapperCpu, "codegen_model_constructor", _load_with_model)
    if "make_zero_buffer" not in vars(CppWrapperCpu):
        patch.wrap(CppWrapperCpu, "make_zero_buffer", _zero)
    # Inductor would take an import of this for a sign that it has set up every device.
    patch.when_imported(
        _OVERRIDES,
        lambda: patch.wrap(
            sys.modules[_OVERRIDES].CpuDeviceOpOverrides, "device_guard", _guard_device
        ),
    )
    patch.wrap(codecache.AotCodeCompiler, "compile", _build_package)
    patch.wrap(cpp_builder.CppTorchDeviceOptions, "__init__", _choose_flags)
