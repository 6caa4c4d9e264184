"""What compat does about each difference between two releases, or why it does nothing.

A verdict covers the differences of one release whose "kind subject" matches its pattern, in which
`*` is any text. The first that matches counts. `test_releases.py` holds each to its word.
"""

import dataclasses
import functools
import re

from differences import Difference

from triton_graft_compat import _catalog


@dataclasses.dataclass(frozen=True)
class Verdict:
    is_shimmed: bool
    #: The scanner's rule. None if it cannot see the break.
    rule: str | None
    reason: str = ""
    patterns: tuple[str, ...] = dataclasses.field(default=(), compare=False)

    @property
    def outcome(self) -> str:
        if self.is_shimmed:
            return "shimmed and scanned for" if self.rule else "only shimmed"
        return "only scanned for" if self.rule else "listed"

    def __str__(self) -> str:
        rule = f" [{self.rule}]" * bool(self.rule)
        return self.outcome + rule + f". {self.reason}" * bool(self.reason)


def cured(rule: str, *patterns: str) -> Verdict:
    return Verdict(True, rule, "", patterns)


def unseen(reason: str, *patterns: str) -> Verdict:
    return Verdict(True, None, reason, patterns)


def reported(rule: str, reason: str, *patterns: str) -> Verdict:
    return Verdict(False, rule, reason, patterns)


def listed(reason: str, *patterns: str) -> Verdict:
    return Verdict(False, None, reason, patterns)


def _rules(module: str, functions: str) -> list[str]:
    return [f"rule {module}.{it}" for it in functions.split()]


_INSIDE = (
    "It is part of the compiler, the interpreter or a back end, which no kernel library calls."
)
_NEW = "It limits a feature that this release added."
_FAILED = "What it refuses failed before too, later and with a worse message."
_FIXED = "The old result was a fault of Triton's."
_UNTYPED = "The text does not show the type of the object."
_CONSTANT = "It differs only for some values of the constants."

# These hold for every release.
_ALWAYS = [
    listed(
        _INSIDE,
        *(
            f"{kind} triton.{it}"
            for kind in ("gone", "signature")
            for it in (
                *("backends.*", "compiler.code_generator.*", "compiler.compiler.IRSource.*"),
                *("runtime.interpreter.*", "runtime._async_compile.*", "runtime.build.*"),
                *("runtime.jit.DependenciesFinder*", "runtime.jit.JITFunction._call_hook"),
                *("knobs.env_*", "language.semantic.TritonSemantic._*"),
            )
        ),
        *("value triton.backends.Backend.*", "value triton.backends.*.driver._*"),
    ),
    listed(
        "A builtin that calls the builder's own methods is bound to one release's IR.",
        "gone triton._C.libtriton.ir.builder.*",
    ),
    listed(
        "A launch gets the defaults under `option`, and not those of the class.",
        "value triton.backends.*Options.*",
    ),
]

_BY_RELEASE: dict[str, list[Verdict]] = {
    "3.4": [
        cured(
            "warp-specialization",
            "refused Config for warp specialization",
            *(f"option *.{it}" for it in _catalog.WARP_SPECIALIZATION_OPTIONS),
        ),
        unseen(_UNTYPED, "gone *.Config.*"),
        cured("host-descriptor", "gone *.fill_*d_tma_descriptor"),
        cured("descriptor", "refused d = tl._experimental_make*"),
        cured("flip-dim", "refused tl.flip(*", "rule standard.flip"),
        cured("builder", "rule core.builtin", "refused a builtin*"),
        cured("removed", "refused f32.dtype.is_tuple()", "gone *.is_tuple"),
        cured("list-constexpr", "refused autotune, a list in a config"),
        cured("pointer-minus", "* tl.load(p_i32 + 15 - *", "meaning (p_i32 - *"),
        cured("narrow-scan", "meaning tl.cumsum(*"),
        cured("annotation", "refused x: * given a tensor", "refused x: * given None"),
        cured("annotation", "* x: int given *"),
        cured(
            "arguments",
            *("refused Config by position", "* tl.softmax(*32, True)", "refused *tl.dot_scaled(*"),
            *("signature *.Config", "signature *.softmax", "signature *.dot_scaled"),
            "signature *.binary_op_type_legalization",
        ),
        unseen("An option may come from any dict.", "option hip.instruction_sched_variant"),
        listed("The parameter now has the type that its annotation names.", "meaning x: tl.float*"),
        listed(
            "On a matrix, a 1 in this place is as likely to be meant as the new `dim`.",
            "meaning tl.softmax(F32, 1)",
        ),
        listed("Only the order of 0.0 and -0.0 differs, and they are equal.", "meaning tl.sort(*"),
        cured("random-offset", "meaning tl.randint(*"),
        listed(_FIXED, "meaning global and closure of one name", "meaning I32.dtype == *"),
        unseen(
            "It was a fault of Triton's up to 3.7, and needs no change.", "refused tl.zeros(*shape*"
        ),
        listed("Equal configurations are now timed once.", "meaning Configs that are equal"),
        listed("No GPU back end could lower these atomics.", "refused tl.atomic_*(p_*8 *"),
        listed(
            "The call never moved the pointer, so the error shows a fault in the kernel.",
            *("refused *; tl.advance(b, [3]); *", "rule code_generator.visit_Call"),
        ),
        listed("It only chose which types to warn about.", "option *.deprecated_fp8_dtypes"),
        reported(
            "arguments",
            "It is a private helper, and now does something else.",
            *("signature *._compare_and_swap", "signature *.create_specialize_impl"),
        ),
        listed(
            _INSIDE,
            *("gone *.to_ir", "gone *.get_bool_env_var", "gone *._experimental_tma"),
            "gone triton.runtime.jit.v",
        ),
        listed(
            _NEW,
            *_rules("code_generator", "visit_With visit_BoolOp"),
            *_rules("core", "_aggregate _unsplat mangle with_element_ty"),
            *_rules("semantic", "descriptor_atomic_* _descriptor_atomic_* dot_scaled"),
            *("rule __init__.str_to_ty", "rule jit._normalize_ty", "rule tensor_descriptor.*"),
        ),
        listed(
            _FAILED,
            *_rules("code_generator", "assignTarget visit_If visit_Subscript_*"),
            *_rules(
                "semantic", "split descriptor_* validate_store_like atom_red_typechecking_impl"
            ),
            *_rules("semantic", "reduction associative_scan make_tensor_descriptor"),
            "rule jit.create_specialize_impl",
        ),
        listed("It is a warning.", "rule semantic.dot"),
    ],
    "3.5": [
        cured("list-constexpr", "refused constexpr given a list*"),
        cured(
            "plain-function",
            *("refused plain function in dead code", "refused f32 * operator.add(1, 2)"),
            "rule jit.record_reference",
        ),
        unseen(
            "A function of another module may be a jitted one.",
            "refused plain function of a module",
        ),
        cured("dot-accumulator", "refused *tl.dot(a, a.T, I32)", "rule semantic.dot"),
        unseen("The text does not show the arguments' types.", "refused libdevice.pow(f64, 2.0)"),
        cured("tuple-item", "refused *x[0] = i32b*", "rule *.visit_Subscript_Store"),
        cured("arguments", "signature *.device_assert", "signature *.str_to_ty"),
        cured("lost-variable", "meaning x = n;y = x;for *"),
        cured("kernel-source", "rule jit._set_src"),
        unseen(_UNTYPED, "signature *.ASTSource.make_ir"),
        reported(
            "device-caches",
            "Triton unpacks the same tuple, so it cannot have both lengths.",
            "refused device_caches",
        ),
        listed(
            "Assigning a hook still works, and the chain that replaced None calls nothing.",
            "value *.launch_*_hook",
        ),
        listed(
            "TRITON_DEBUG is now read when Triton is imported. Set the knob to change it later.",
            "value *.runtime_knobs.debug",
        ),
        listed(
            "Only 3.4 could assign to the field of an aggregate, which was then private.",
            "rule code_generator.assignTarget",
        ),
        listed("The linker is now built in.", "variable TRITON_HIP_LLD_PATH", "gone *.lld_path"),
        reported("arguments", _INSIDE, "signature *.core.dispatch"),
        reported("removed", _INSIDE, "gone *._take_first", "gone *.LazyProxy"),
        listed(_INSIDE, "value *.TRITON_MODULE"),
        listed(
            _NEW,
            *_rules("code_generator", "visit_ListComp visit_With"),
            *("rule core._setitem", "rule semantic.make_tensor_descriptor"),
            *("rule target_info.*", "rule tensor_descriptor.*"),
        ),
        listed(
            _FAILED,
            *_rules("code_generator", "ast_to_ttir _find_carries"),
            *("rule semantic.dot_scaled", "rule jit._update_hash", "rule jit.__init__"),
        ),
    ],
    "3.6": [
        cured("do-not-specialize", "refused constexpr not *", "rule code_generator.visit_arg"),
        cured("cluster-dims", "option *.cluster_dims"),
        cured("async-task", "refused *tl.async_task*"),
        cured("constant-result", "refused min(3, 4).to(*"),
        unseen(_UNTYPED, "gone *.get_arg_specialization"),
        listed(_FIXED, "meaning *| k = k * 2;*"),
        listed("The third argument was taken for `propagate_nan`.", "meaning max(1, 2, 3)"),
        unseen(_CONSTANT, "* max(*", "meaning i8 * max(*", "rule core.builtin_m*"),
        listed(
            "The scales were always read as [N, K/32]. Another shape gave wrong results.",
            *("refused *tl.dot_scaled(*", "rule semantic.verify_scaled_shape"),
        ),
        listed("Only a boolean divided by 2**31 differs.", "refused tl.cdiv(b1, 2**31)"),
        listed(
            "It changes speed alone.", "option hip.waves_per_eu", "variable TRITON_HIP_*_PREFETCH"
        ),
        listed("More are allowed.", "option *.allowed_dot_input_precisions"),
        listed("It is now a constexpr of the same value.", "value *.N_ROUNDS_DEFAULT"),
        listed(_INSIDE, "variable TRITON_ENABLE_EXPERIMENTAL_CONSAN"),
        listed(
            _INSIDE,
            *("gone triton.knobs.*", "gone *.dtype2str", "gone *.specialize_impl_cache"),
        ),
        listed(
            _FAILED,
            *_rules("code_generator", "visit_For visit_Call"),
            *("rule core.trans", "rule core.dot", "rule autotuner.prune_configs"),
            *_rules("semantic", "_store_legacy map_elementwise"),
            *("rule jit.run", "rule tensor_descriptor.*"),
        ),
    ],
    "3.7": [
        cured("constant-result", "refused tl.cdiv(10, 4)*"),
        cured("constant-result", "refused seven().*"),
        unseen("The text does not show which part is a constant.", "refused both(n, 3)*"),
        unseen(_CONSTANT, "meaning *seven()*"),
        reported(
            "arguments",
            "Only the parameters' names changed, and Triton's own kernels pass them by position.",
            "signature triton.tools.ragged_tma.*",
        ),
        reported("arguments", _INSIDE, "signature *.serialize_specialization_data"),
        listed("It is a warning.", "rule core.make_block_ptr"),
        listed("Data for `preload` belongs to the release that wrote it.", "rule jit.preload"),
        listed(_NEW, "rule core.cat", "rule tensor_descriptor.*"),
        listed(
            _FAILED,
            *_rules("code_generator", "_check decide_return_type cast_to handle_returns"),
            *("rule core.__getattr__", "rule semantic.verify_scaled_shape"),
        ),
    ],
    "3.8": [
        unseen(
            "The text does not show that the constexpr holds a sequence.",
            *("refused constexpr given a tuple", "refused *x.value)"),
        ),
        listed("`-x` of 0.0 is now -0.0, as in Python.", "meaning -*"),
        listed(
            "The one configuration that is left is no longer timed.", "meaning autotune, pruned*"
        ),
        listed("Both spellings mean no hint.", "option hip.schedule_hint"),
        listed(
            "Without an accumulator the default is the same. With one, other types were refused.",
            *("signature *.core.dot", "rule semantic.dot", "rule semantic.dot_scaled"),
        ),
        listed(
            "Aggregates were private until this release. Changing one inside a branch or a loop "
            "cannot be made right without Triton's help.",
            *("rule core._aggregate", "rule core._resolve_aggregate_fields"),
        ),
        listed(
            "Block pointers left the IR. `tl.make_block_ptr` and `tl.advance` stayed.",
            "gone *.TritonSemantic.*",
        ),
        reported("arguments", _INSIDE, "signature *.verify_scaled_shape"),
        listed(
            _FAILED,
            *_rules("core", "_canonicalize_block_ptr_* advance __init__"),
            *("rule semantic.descriptor_*", "rule jit.get_def_col_number"),
        ),
    ],
    "3.9": [
        cured("var-keyword", "refused **kwargs on *", "rule jit.__init__"),
        cured("autotune-names", "refused autotune, unknown *", "rule autotuner.__init__"),
        cured("surplus-index", "refused n[*", "refused i32[*", "rule core.__getitem__"),
        cured("extra-values", "refused x, y = n, *", "rule *._sanitize_target_value"),
        cured("address-space", "meaning *.address_space == 1"),
        cured(
            "block-pointer",
            *("refused b = tl.make_block_ptr*", "refused *boundary_check=()*"),
            *("rule core.make_block_ptr", "rule core.advance"),
        ),
        cured(
            "arguments",
            *("refused *softmax(*", "refused *tl.pointer_type(tl.int32, *", "refused *, (), *"),
            *("signature *.softmax", "signature *.pointer_type", "signature triton.language.*load"),
            "signature triton.language.*.store",
        ),
        cured("negative-dim", "meaning tl.unsqueeze(*"),
        cured("narrow-scan", "meaning tl.cumprod(b1)", "meaning tl.cumprod(*8)"),
        cured("narrow-division", "meaning f8 / *", "meaning f8 % *", "meaning tl.fdiv(*"),
        cured("narrow-division", "refused x = f8;*"),
        listed(
            "A number beside fp64 is no longer rounded to fp32 first.",
            *("meaning f64 * 0.1", "meaning *(f64, *0.1)"),
        ),
        listed(
            "The bounds were made unsigned, which was a fault.", "meaning tl.clamp(*, -4, 2**31)"
        ),
        listed("No GPU back end could lower it in fp64.", "meaning tl.div_rn(f32, 1e39)"),
        listed(
            _FIXED,
            *("meaning *-0.0*", "meaning len([k for k *", "meaning tl.store(p_b1 *"),
            *("refused tl.topk(*", "rule standard.sort_impl"),
        ),
        cured("scalar-operand", "meaning tl.fma(*"),
        cured(
            "bfloat16",
            *("meaning *cum*(BF16*", "meaning bf16.cumsum(0)", "meaning tl.*(bf16*"),
            *("meaning *bf16b)", "meaning max(bf16*", "refused x = bf16.to(*"),
        ),
        cured(
            "scalar-operand",
            *(f"* * {it} *" for it in ("<", ">=", "==")),
            *(f"* {it}(*" for it in ["tl.minimum", "tl.maximum", "max", "tl.clamp", "tl.umulhi"]),
        ),
        listed(
            "Only 32-bit integers could be lowered for a GPU.",
            *("refused tl.histogram(*", "rule semantic.histogram"),
        ),
        listed(
            "Such strides always faulted on a GPU.",
            *("refused d = tl.make_tensor_descriptor*", "rule *._check_tensor_descriptor_*"),
        ),
        reported(
            "removed",
            _INSIDE,
            *("gone *block_ptr*", "gone *._as_list_like"),
        ),
        listed("It is a warning.", "rule standard.*softmax*"),
        listed(_NEW, "rule semantic.fdiv", "rule semantic._validate_atomic_*"),
        listed(
            _FAILED,
            *("rule code_generator._get_operator", "rule semantic.expand_dims"),
            *_rules("core", "cat _normalize_cache_policy __post_init__"),
            *_rules("standard", "flip squeeze unsqueeze"),
        ),
    ],
}


@functools.cache
def _regex(pattern: str) -> re.Pattern[str]:
    return re.compile(".*".join(map(re.escape, pattern.split("*"))))


def matches(pattern: str, difference: Difference) -> bool:
    return bool(_regex(pattern).fullmatch(f"{difference.kind} {difference.subject}"))


def written_for(release: str) -> list[Verdict]:
    return _BY_RELEASE.get(release, [])


def of(release: str, difference: Difference) -> Verdict | None:
    if difference.kind == "gone":
        if (change := _catalog.lookup(difference.subject)) and change.shimmed:
            return cured(change.rule)
    for verdict in (*written_for(release), *_ALWAYS):
        if any(matches(it, difference) for it in verdict.patterns):
            return verdict
    return None
