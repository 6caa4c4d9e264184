"""The rules, signatures and meanings that changed from Triton 3.3 on."""

from . import _releases
from ._break import TL, Break, Meaning, renamed

NOT_SPECIALIZED = Break("do-not-specialize", "3.6", "take the constexpr out of the list")
ANY_KEYWORDS = Break("var-keyword", "3.9", "name each parameter")
UNKNOWN_KEY = Break("autotune-names", "3.9", "list only the kernel's parameters")
LIST_CONSTEXPR = Break("list-constexpr", "3.5", "pass a tuple")
LIST_IN_CONFIG = Break("list-constexpr", "3.4", "pass a tuple")
ANNOTATION = Break("annotation", "3.4", "drop the annotation, or write one that fits")
PLAIN_FUNCTION = Break("plain-function", "3.5", "decorate it with triton.constexpr_function")
SURPLUS_INDEX = Break("surplus-index", "3.9", "drop the surplus colon")
ACCUMULATOR = Break("dot-accumulator", "3.5", "pass out_dtype=acc.dtype")
ADDRESS_SPACE = Break("address-space", "3.9", 'write "global" for 1, or leave it out')
SCHEDULE = Break("schedule-hint", "3.4", "pass schedule_hint, or drop it")
DEVICE_CACHES = Break("device-caches", "3.5", "index the entry: the kernels come first", False)
_AS_TENSOR = "make it a tensor with tl.to_tensor"
USED_EXTREMUM = Break("constant-result", "3.6", _AS_TENSOR)
USED_RESULT = Break("constant-result", "3.7", _AS_TENSOR)

# The functions that take their old arguments again.
ADAPTED = {
    *(
        f"{TL}.core.{it}"
        for it in ["binary_op_type_legalization", "dot_scaled", "load", "pointer_type", "store"]
    ),
    *(
        f"{TL}.semantic.TritonSemantic.{it}"
        for it in ["descriptor_load", "device_assert", "dot_scaled", "histogram", "load", "store"]
    ),
    f"{TL}.standard.softmax",
    f"{TL}.str_to_ty",
    "triton.compiler.compiler.ASTSource.make_ir",
    "triton.runtime.autotuner.Config",
}


def arguments(since: str, advice: str = "pass them by keyword", shimmed: bool = True) -> Break:
    return Break("arguments", since, advice, shimmed)


_CAST = "cast the operands to the type that you want"
# These lose range or precision, so compat keeps the old meaning unless it is told otherwise.
POINTER_MINUS = Meaning("pointer-minus", "3.4", "cast the offset to tl.int64", by_default=True)
LOST_VARIABLE = Meaning(
    "lost-variable", "3.5", "start it as a copy, such as x + 0", by_default=True
)
SCALARS = Meaning("scalar-operand", "3.9", _CAST, by_default=True)
BFLOAT16 = Meaning("bfloat16", "3.9", "cast it to tl.float32 first", by_default=True)
# Newer code relies on these, so they are taken back only on request or if a kernel needs it.
NARROW_SUM = Meaning("narrow-scan", "3.4", "pass dtype=")
RANDOM = Meaning("random-offset", "3.4", "call tl.philox with 64-bit counters")
NARROW_PRODUCT = Meaning("narrow-scan", "3.9", "pass dtype=")
CONSTANT_EXTREMUM = Meaning("constant-result", "3.6", _AS_TENSOR)
CONSTANT_RESULT = Meaning("constant-result", "3.7", _AS_TENSOR)
NARROW_DIVISION = Meaning("narrow-division", "3.9", "cast the result")
UNSQUEEZE = Meaning("negative-dim", "3.9", "count the dimension from the front")

# The names that `_shims/recent/names.py` has a function of ours for.
REWRITTEN = {
    f"{TL}.core._promote_bfloat16_to_float32": Break("removed", "3.9", "cast with .to(tl.float32)"),
    f"{TL}.core.dtype.is_tuple": Break("removed", "3.4", "test for tl.tuple_type"),
    "triton.backends.nvidia.compiler._path_to_binary": Break(
        "removed", "3.4", "read triton.knobs.nvidia"
    ),
    "triton.backends.compiler.BaseBackend.get_arg_specialization": Break(
        "removed", "3.6", "call get_int_specialization or get_tensor_specialization"
    ),
    **{
        f"triton._internal_testing.{name}": Break("removed", since, "read the target's arch")
        for since, names in (
            ("3.4", "is_hip_mi200 is_hip_mi300 is_hip_mi350"),
            ("3.7", "is_hip_gfx11 is_hip_gfx12"),
            ("3.8", "get_arch"),
        )
        for name in names.split()
    },
}
# The record cannot tell that these are the same objects.
RENAMED = {
    f"{TL}.core._experimental_tensor_descriptor_base": f"{TL}.core.tensor_descriptor_base",
    f"{TL}._utils": "triton._utils",
    "triton.compiler.code_generator._is_namedtuple": "triton._utils.is_namedtuple",
}


def lookup(name: str) -> Break | None:
    """The break of any name that a release had and the newest lacks."""
    owner, _, leaf = name.rpartition(".")
    for path in (name, f"{_releases.home(owner, _releases.RELEASES[-1])}.{leaf}"):
        if path in REWRITTEN:
            return REWRITTEN[path]
        if path in _releases.removed():
            since, new = _releases.removed()[path]
            if new := RENAMED.get(path, new):
                return renamed("moved", since, new)
            return Break("removed", since, "nothing has taken its place", shimmed=False)
    return None
