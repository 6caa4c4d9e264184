"""What each Triton release broke and what to write instead. Shims and the scanner share it."""

from triton.language.extra import libdevice

from . import _early_catalog, _recent_catalog
from ._break import TL, Break
from ._break import renamed as _renamed

LIBDEVICE = f"{TL}.extra.libdevice"

GLOBAL = Break("plain-global", "3.3", "define it as NAME = tl.constexpr(value)")
VALUE = Break("constexpr-value", "3.3", "drop .value, or wrap the value in tl.constexpr()")
MATH = Break("libdevice", "3.3", "call it through `from triton.language.extra import libdevice`")
EXTREMUM = Break("libdevice", "3.3", "write tl.maximum or tl.minimum, with arguments of one type")
MIXED_TYPES = Break("libdevice", "3.5", "cast the arguments to one type")
BLOCK_POINTER = Break("block-pointer", "3.9", "use tl.make_tensor_descriptor or masked pointers")
DESCRIPTOR = Break("descriptor", "3.4", "write desc.load(offsets) and desc.store(offsets, value)")
HOST_DESCRIPTOR = Break(
    "host-descriptor",
    "3.4",
    "write triton.tools.tensor_descriptor.TensorDescriptor.from_tensor(tensor, block_shape)",
)
TENSORMAP = Break(
    "tensormap", "3.4", "write tl.make_tensor_descriptor; descriptors in memory do not use TMA"
)
BUILDER = Break("builder", "3.4", "take and pass _semantic; the builder is _semantic.builder")
SEMANTIC = Break("semantic", "3.4", "call the method of _semantic, without the builder")
CONFIG = Break("warp-specialization", "3.4", "drop it and use tl.range(..., warp_specialize=True)")
CLUSTER_DIMS = Break("cluster-dims", "3.6", "use num_ctas")
CONSTANTS = Break("ast-source", "3.3", "write constexprs=")
SIGNATURE_KEYS = Break("ast-source", "3.3", "key signature and constexprs by parameter name")
SIGNATURE_STRING = Break("ast-source", "3.4", "pass a dict from parameter name to type")
TRANSPOSE = Break("dot-transpose", "3.3", "pass tl.trans(operand)")
FLIP = Break("flip-dim", "3.4", "pass dim=-1")
TUPLE_ITEM = Break("tuple-item", "3.5", "build a new tuple")
EXTRA_VALUES = Break("extra-values", "3.9", "give each value a name, or drop it")
KERNEL_CACHE = Break("kernel-cache", "3.3", "write kernel.device_caches[device][0]")
KERNEL_SOURCE = Break("kernel-source", "3.3", "call kernel._unsafe_update_src(text)")

WARP_SPECIALIZATION_OPTIONS = (
    "num_buffers_warp_spec",
    "num_consumer_groups",
    "reg_dec_producer",
    "reg_inc_consumer",
)

# Everything that tl.math has had from 3.3 on. Its other names were libdevice's. These are
# no stand-ins for libdevice's of the same name: some approximate, and some refuse fp64.
KEPT_MATH = frozenset(
    "abs ceil cos div_rn erf exp exp2 fdiv floor fma log log2 rsqrt sin sqrt sqrt_rn umulhi".split()  # noqa: SIM905
)
EXTREMA = {"max": "maximum", "min": "minimum"}

_LANGUAGE = {
    "_experimental_descriptor_load": DESCRIPTOR,
    "_experimental_descriptor_store": DESCRIPTOR,
    "_experimental_reinterpret_tensor_descriptor": DESCRIPTOR,
    "_experimental_make_tensor_descriptor": _renamed(
        "descriptor", "3.4", f"{TL}.make_tensor_descriptor"
    ),
    "_experimental_tensor_descriptor": _renamed("descriptor", "3.4", f"{TL}.tensor_descriptor"),
    "nv_tma_desc_type": Break("descriptor", "3.4", "write tl.tensor_descriptor, or no annotation"),
    "constexpr_function": _renamed("constexpr-function", "3.5", "triton.constexpr_function"),
    "async_task": Break("async-task", "3.6", "use tl.range(..., warp_specialize=True)"),
    "make_block_ptr": BLOCK_POINTER,
    "advance": BLOCK_POINTER,
}
HOOKS = {
    "CompiledKernel.launch_enter_hook": "launch_enter_hook",
    "CompiledKernel.launch_exit_hook": "launch_exit_hook",
    "JITFunction.cache_hook": "jit_cache_hook",
    "JITFunction.compiled_hook": "jit_post_compile_hook",
}
_CLASS_HOMES = {
    "CompiledKernel": ("triton.compiler", "triton.compiler.compiler"),
    "JITFunction": ("triton", "triton.runtime", "triton.runtime.jit"),
}


def hook_break(name: str) -> Break:
    knob = f"triton.knobs.runtime.{HOOKS[name]}"
    if name.startswith("CompiledKernel"):  # A chain of hooks, where it was one hook or None.
        return Break("hook", "3.4", f"use {knob}, which is a chain from 3.5 on")
    return _renamed("hook", "3.4", knob)


# Dotted names that are gone. An entry covers the names below it too.
NAMES: dict[str, Break] = {
    **{f"{home}.{name}": it for name, it in _LANGUAGE.items() for home in (TL, f"{TL}.core")},
    **{
        f"{home}.{name}": hook_break(name)
        for name in HOOKS
        for home in _CLASS_HOMES[name.partition(".")[0]]
    },
    **{
        f"triton.runtime.cache.{old}": Break(
            "cache-folder", "3.4", f"read triton.knobs.cache.{new}"
        )
        for old, new in (
            ("default_cache_dir", "dir"),
            ("default_dump_dir", "dump_dir"),
            ("default_override_dir", "override_dir"),
            ("get_home_dir", "home_dir"),
        )
    },
    f"{TL}.libdevice": MATH,
    f"{TL}.core._constexpr_to_value": Break(
        "semantic", "3.4", "write tl.core._unwrap_if_constexpr, which also unwraps inside lists"
    ),
    f"{TL}.extra.cuda.experimental_device_tensormap_create1d": TENSORMAP,
    f"{TL}.extra.cuda.experimental_device_tensormap_create2d": TENSORMAP,
    f"{TL}.extra.cuda.experimental_tensormap_fenceproxy_acquire": TENSORMAP,
    "triton.tools.experimental_descriptor": HOST_DESCRIPTOR,
    "triton.compiler.compiler.triton_key": _renamed(
        "triton-key", "3.5", "triton.runtime.cache.triton_key"
    ),
    "triton.runtime.jit.create_specialize_impl": Break(
        "specialize", "3.6", "call triton._C.libtriton.native_specialize_impl(backend, ...)"
    ),
    "triton.runtime.jit.get_jit_fn_file_line": Break(
        "file-line", "3.8", "read fn.file_name and fn.def_file_line_number"
    ),
    "triton.runtime.jit.get_cuda_stream": Break(
        "stream", "3.3", "call triton.runtime.driver.active.get_current_stream(device)"
    ),
    **_early_catalog.NAMES,
}


def lookup(name: str) -> Break | None:
    """The break that removed exactly this dotted name."""
    home, _, leaf = name.rpartition(".")
    if home == f"{TL}.libdevice" or (home == f"{TL}.math" and leaf not in KEPT_MATH):
        if leaf in EXTREMA:
            return EXTREMUM
        if leaf in vars(libdevice) and not leaf.startswith("_"):
            return Break(MATH.rule, MATH.since, MATH.advice, renamed_to=f"{LIBDEVICE}.{leaf}")
    if home == f"{TL}.semantic" and leaf.removeprefix("_")[:1].islower():
        return SEMANTIC
    return NAMES.get(name) or _early_catalog.lookup(name) or _recent_catalog.lookup(name)


def short(name: str) -> str:
    return name.replace(f"{TL}.", "tl.")
