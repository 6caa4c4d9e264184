"""What Triton 2.0 to 3.2 had, and no supported release has."""

from dataclasses import replace

from ._break import TL, Break, Meaning, renamed

EARLY_RELEASES = ("2.0", "2.1", "2.2", "2.3", "3.0", "3.1", "3.2")
SINCE = "3.3"
_ACTIVE = "triton.runtime.driver.active"


def _early(rule: str, advice: str) -> Break:
    return Break(rule, SINCE, advice)


def _below(home: str, names: str) -> list[str]:
    return [f"{home}.{it}" for it in names.split()]


_OPS = _early("ops", "copy the kernel that you need into your project")
_COMMON = _early("common", "use triton.backends and triton.runtime.driver")
_INTERNALS = _early("internals", "compile with triton.compile(ASTSource(...), target, options)")
_TESTING = _early("testing", "use torch.testing, or copy the helper into your project")
ATTRS = _early("attrs-descriptor", 'pass a dict such as {(0,): [["tt.divisibility", 16]]}')

COMPILE = _early("ast-source", "pass ASTSource(fn, signature, constexprs), and options in a dict")
CONFIG_OPTION = _early("warp-specialization", "drop it")
CONFIG_HOOK = _early("autotuner", "pass pre_hook by keyword")
TUNER_ARGUMENTS = _early("autotuner", "pass restore_value, and what follows it by keyword")
TUNER_HOOK = _early("autotuner", "hooks take a dict of the arguments by name")
TUNER_PRUNING = _early("autotuner", "let it take (configs, named_args, **kwargs)")
LAUNCH_PLACE = _early("launch", "launch under torch.cuda.stream(...) and torch.cuda.device(...)")
LAUNCH_WARMUP = _early("launch", "pass warmup=False to run, and a grid to warmup")
LAUNCH_CONSTEXPRS = _early("launch", "pass a compiled kernel every argument, constexprs included")
INTERPRET = _early("interpret", "drop it, and set TRITON_INTERPRET=1 to interpret")
BENCH_OPTION = _early("do-bench", "drop it")
BENCH_PERCENTILES = _early("do-bench", "write quantiles=")
BENCH_ORDER = _early("do-bench", "pass return_mode by keyword")
BENCH_RESULT = Break("do-bench", SINCE, "pass quantiles=(0.5, 0.2, 0.8)", shimmed=False)
CACHE_KEY = _early("cache-key", "pass a hexadecimal digest")
LIST_TARGET = _early("list-target", "write the names without brackets")
DOT_ORDER = _early("argument-order", "pass allow_tf32 and out_dtype by keyword")
CAST_ORDER = _early("argument-order", "pass bitcast by keyword")
FLOAT_SEED = _early("float-seed", "cast it to an integer")
BFLOAT16_SUM = Meaning("bfloat16", SINCE, "pass dtype=tl.float32")
PROMOTION = Meaning(
    "scalar-promotion", "3.2", "cast the tensor: a Python number no longer widens it"
)
NEEDS_PROMOTION = _early(PROMOTION.rule, PROMOTION.advice)

CONFIG_OPTIONS = ("enable_warp_specialization", "enable_persistent")
LAUNCH_OPTIONS = (*CONFIG_OPTIONS, "optimize_epilogue")
LAUNCH_PLACES = ("stream", "device", "device_type")
BENCH_OPTIONS = ("fast_flush", "record_clocks", "device_type")

# The attributes that each kind of object has lost.
TUNER_MEMBERS = {
    "key_idx": _early("autotuner", "read the names in keys"),
    "reset_idx": _early("autotuner", "read the names in reset_to_zero"),
    "restore_idx": _early("autotuner", "read the names in restore_value"),
    "hook": _early("autotuner", "call pre_hook"),
    "rep": _early("autotuner", "time with do_bench"),
    "get_best_config": _early("autotuner", "read best_config"),
}
KERNEL_MEMBERS = dict.fromkeys(
    ("_key_of", "_type_of", "_spec_of", "_get_config", "divisibility"),
    _early("specialize", "use triton.runtime.jit.mangle_type, or kernel.warmup"),
)
COMPILED_MEMBERS = {
    **{
        it: _early("compiled-kernel", f"read metadata.{it}")
        for it in ("shared", "num_warps", "num_stages", "num_ctas")
    },
    "cu_function": _early("compiled-kernel", "read function"),
    "cu_module": _early("compiled-kernel", "read module"),
    "c_wrapper": _early("compiled-kernel", "launch with compiled[grid](*arguments)"),
}
METADATA_ITEM = _early("compiled-kernel", "read it as an attribute of metadata")

# Each imports with any name. A name that is in neither MOVED nor REWRITTEN fails when it is used.
MODULES: dict[str, Break] = {
    "triton.ops": _OPS,
    **dict.fromkeys(
        _below("triton.ops", "cross_entropy flash_attention matmul matmul_perf_model"), _OPS
    ),
    **dict.fromkeys(
        _below("triton.ops", "blocksparse blocksparse.matmul blocksparse.softmax"),
        replace(_OPS, shimmed=False),
    ),
    **dict.fromkeys(_below("triton", "common common.backend common.build"), _COMMON),
    "triton._C.libtriton.triton": _early("internals", "import from triton._C.libtriton"),
    **dict.fromkeys(_below("triton", "impl impl.base"), _early("internals", "use tl.core")),
    "triton.utils": _early("internals", "import from triton itself"),
    f"{TL}.extern": _early("internals", "use tl.core.extern_elementwise"),
    **dict.fromkeys(
        _below("triton", "compiler.backends compiler.backends.cuda compiler.utils tools.aot"),
        replace(_INTERNALS, shimmed=False),
    ),
    **dict.fromkeys(
        _below("triton", "interpreter interpreter.interpreter"),
        Break("internals", SINCE, "set TRITON_INTERPRET=1", shimmed=False),
    ),
}

_STANDARD = "argmax argmin cdiv cumprod cumsum max min ravel sigmoid softmax sum swizzle2d xor_sum"
_MATH = "abs cos exp fdiv log sin sqrt umulhi"
# The same object lives under another name.
MOVED: dict[str, str] = {
    **{f"{TL}.core.{it}": f"{TL}.{it}" for it in f"{_STANDARD} {_MATH} zeros zeros_like".split()},
    **{f"{TL}.standard.{it}": f"{TL}.{it}" for it in ("maximum", "minimum")},
    **{
        f"{home}.{old}": f"{TL}.{new}"
        for home in (TL, f"{TL}.core")
        for old, new in (("float8", "float8e5"), ("float8e4", "float8e4nv"))
    },
    **{
        f"{home}.uint32_to_uniform_float": f"{TL}.uint_to_uniform_float"
        for home in (TL, f"{TL}.random")
    },
    **{
        f"triton.utils.{it}": f"triton.{it}"
        for it in ("MockTensor", "TensorWrapper", "cdiv", "next_power_of_2", "reinterpret")
    },
    **dict.fromkeys(
        _below("triton", "compiler.OutOfResources testing.OutOfResources"), "triton.OutOfResources"
    ),
    "triton.compiler.CodeGenerator": "triton.compiler.code_generator.CodeGenerator",
    "triton.compiler.compiler.JITFunction": "triton.JITFunction",
    "triton.runtime.autotuner.do_bench": "triton.testing.do_bench",
    "triton.runtime.autotuner.do_bench_cudagraph": "triton.testing.do_bench_cudagraph",
    "triton._C.libtriton.triton.ir": "triton._C.libtriton.ir",
}

_DEVICE = _early("driver", f"ask {_ACTIVE} or torch.cuda")
_VERSION_KEY = _early("internals", "call triton_key, of triton.runtime.cache from 3.5 on")
_DEVICE_QUERIES = "get_current_device get_device_capability"
# `_shims/stand_ins` has a function or class of ours for each, under the name's last part.
REWRITTEN: dict[str, Break] = {
    **dict.fromkeys(
        _below("triton.ops", "attention get_higher_dtype flash_attention.attention")
        + _below("triton.ops.cross_entropy", "cross_entropy")
        + _below("triton.ops.matmul", "matmul get_configs_io_bound get_higher_dtype init_to_zero")
        + _below("triton.ops.matmul", "early_config_prune estimate_matmul_time")
        + _below("triton.ops.matmul_perf_model", "early_config_prune estimate_matmul_time"),
        _OPS,
    ),
    **dict.fromkeys(
        _below("triton.common", "libcuda_dirs build.libcuda_dirs build.is_hip")
        + _below("triton.common", "backend.path_to_ptxas"),
        _COMMON,
    ),
    **dict.fromkeys(
        _below("triton.runtime", "version_key jit.version_key jit.get_cuda_version_key")
        + _below("triton.common.backend", "get_cuda_version_key compute_core_version_key"),
        _VERSION_KEY,
    ),
    **dict.fromkeys(
        _below("triton.runtime.jit", f"{_DEVICE_QUERIES} set_current_device")
        + _below("triton.compiler.compiler", f"{_DEVICE_QUERIES} get_cuda_stream"),
        _DEVICE,
    ),
    **dict.fromkeys(
        _below("triton", "impl.builtin impl.extern impl.base.builtin impl.base.extern")
        + _below(TL, "builtin"),
        _early("builder", "write tl.core.builtin, and take _semantic from 3.4 on"),
    ),
    **dict.fromkeys(
        _below("triton.compiler", "AttrsDescriptor compiler.AttrsDescriptor")
        + _below("triton.compiler", "instance_descriptor compiler.instance_descriptor")
        + _below("triton.backends.compiler", "AttrsDescriptor"),
        ATTRS,
    ),
    **dict.fromkeys(_below("triton.testing", "allclose assert_almost_equal"), _TESTING),
    **dict.fromkeys(_below(TL, "printf core.printf"), _early("print", "write tl.device_print")),
    f"{TL}.math.libdevice_path": _early("libdevice", "drop it: each back end links its own"),
    f"{TL}.core._to_tensor": _early("semantic", "call to_tensor of the semantic"),
}

# These import, from modules that are still there, and fail when they are used.
LOST: dict[str, Break] = {
    name: replace(change, shimmed=False)
    for change, names in (
        (
            _TESTING,
            _below("triton.testing", "catch_oor cutlass_matmul make_pair mask_tensor")
            + _below("triton.testing", "nvsmi_attr sparsify_tensor"),
        ),
        (
            _INTERNALS,
            _below("triton.compiler", "_build ast_to_ttir build_triton_ir make_stub ty_to_cpp")
            + _below("triton.compiler", "llir_to_ptx ptx_to_cubin ttgir_to_llir ttir_to_ttgir")
            + _below("triton.compiler.compiler", "CUDABackend get_architecture_descriptor")
            + _below("triton.compiler.compiler", "llir_to_ptx make_hash make_stub optimize_ttgir")
            + _below("triton.compiler.compiler", "optimize_ttir ptx_get_version ptx_to_cubin")
            + _below("triton.compiler.compiler", "ttgir_to_llir ttir_to_ttgir")
            + _below("triton.compiler.make_launcher", "generate_launcher make_stub ty_to_cpp")
            + _below("triton.runtime.jit", "KernelArg compute_spec_key get_backend")
            + _below("triton.backends.compiler", "register_descriptor")
            + _below(TL, "function_type core.function_type"),
        ),
        (_DEVICE, _below("triton.runtime.driver", "CudaDriver CudaUtils HIPDriver HIPUtils")),
        (
            _early("packed-fp8", "use tl.float8e4b15, with one value in each byte"),
            _below(TL, "float8e4b15x4 core.float8e4b15x4"),
        ),
        (
            _early("const-pointer", "write tl.pointer_type(element, const=True)"),
            _below(TL, "const_pointer_type core.const_pointer_type"),
        ),
    )
    for name in names
}

# What `triton.runtime.driver` answered itself, before it had `.active`.
DRIVER: dict[str, Break] = {
    **{
        it: renamed("driver", SINCE, f"{_ACTIVE}.{it}")
        for it in ("utils", "get_current_device", "get_current_stream")
    },
    **dict.fromkeys(("set_current_device", "get_device_capability"), _DEVICE),
    "get_current_target": _early("driver", f"ask {_ACTIVE}, whose answer is no longer a tuple"),
}

NAMES: dict[str, Break] = {
    **MODULES,
    **{old: renamed("moved", SINCE, new) for old, new in MOVED.items()},
    **REWRITTEN,
    **LOST,
    **{
        f"{home}.{name}": change
        for home in ("triton.runtime.driver", "triton.runtime.driver.driver")
        for name, change in DRIVER.items()
    },
}


def lookup(name: str) -> Break | None:
    """The break of a name that a removed module had, and that no shim has."""
    change = MODULES.get(name.rpartition(".")[0])
    return replace(change, shimmed=False) if change and not name.endswith("*") else None
