"""Loops around a dot, which are what the pipeliner and warp specialisation are written for."""

import contextlib

from ..case import SCALED_TYPES, is_fp8
from . import accesses, expressions, indices, statements
from .draft import Dim, Draft, Shape, Variable, listed
from .expressions import cast, dot, value


def loaded_operand(draft: Draft, dtype: str, shape: Shape, by_descriptor: bool) -> str:
    is_turned = draft.likes("turned operands", 0.25)
    stored = draft.dtype(["int8", "float16", "float32"]) if draft.likes("mixed", 0.1) else dtype
    loaded = shape[::-1] if is_turned else shape
    if by_descriptor and accesses.has_descriptor(draft, stored, loaded):
        text = accesses.descriptor_load(draft, stored, loaded)
    else:
        text = accesses.load(draft, stored, loaded)
    name = draft.let(text, stored, loaded).name
    if not is_fp8(stored) and draft.likes("computed operands", 0.12):
        name = expressions.combined(draft, stored, name, value(draft, stored, loaded, 0.2))
    return cast(f"tl.trans({name})" if is_turned else name, stored, dtype)


def accumulate(draft: Draft, source: str, total: Variable, left: str, right: str) -> None:
    name, dtype, shape = total
    kinds = {"operand": 8, "added": 3, "rescaled": 1, "reset": 1, "guarded": 1, "replaced": 0.3}
    kind = draft.pick(kinds)
    if kind == "guarded":
        with draft.nested(f"if {statements.scalar_condition(draft)}:"):
            draft.write(f"{name} = {dot(draft, source, left, right, name)}")
    elif kind in ("added", "replaced"):
        draft.write(f"{name} {'+' * (kind == 'added')}= {dot(draft, source, left, right)}")
    else:
        start = name
        if kind == "rescaled":
            start = (
                f"{name} * ({value(draft, 'int32', shape[:1], 0.2)} % 2).to(tl.{dtype})[:, None]"
            )
        elif kind == "reset":
            start = f"tl.where({statements.scalar_condition(draft)}, {name}, 0)"
        draft.write(f"{name} = {dot(draft, source, left, right, start)}")


def _scaled_operand(draft: Draft, form: str, outer: Dim, inner: Dim, is_right: bool) -> str:
    def loaded(buffer: str, shape: Shape) -> str:
        offset = indices.moving_offset(draft, shape)
        return f"tl.load({buffer}{offset} + {indices.cells(draft, shape)[0]})"

    is_packed = form == "e2m1"
    buffer = draft.buffer(
        "packed" if is_packed else "src", SCALED_TYPES[form], -4, 255 if is_packed else 4
    )
    shape = outer, inner.over(2) if is_packed else inner
    scale = "None"
    if form not in ("bf16", "fp16"):
        scale = loaded(draft.buffer("scales", "uint8", 127, 129), (outer, inner.over(32)))
    return f"{loaded(buffer, shape[::-1] if is_right else shape)}, {scale}, {form!r}"


def scaled_matmul(draft: Draft) -> None:
    draft.options["num_warps"], draft.fuel = draft.weighted({4: 3, 8: 1}), 0
    narrow = [
        x for x in ("e2m1", "e4m3", "e5m2") if x == "e2m1" or SCALED_TYPES[x] in draft.abilities
    ]
    forms = [draft.random.choice(narrow), draft.random.choice([*narrow, "bf16", "fp16"])]
    draft.random.shuffle(forms)
    shape = (
        draft.dim(draft.weighted({32: 3, 64: 2, 128: 1})),
        draft.dim(draft.random.choice([16, 32])),
    )
    inner = draft.dim(64)
    total = draft.let(f"tl.zeros({listed(shape)}, tl.float32)", "float32", shape, "a").name
    with statements.loop(draft) if draft.chance(0.6) else contextlib.nullcontext():
        operands = [_scaled_operand(draft, forms[x], shape[x], inner, x == 1) for x in (0, 1)]
        draft.write(f"{total} = tl.dot_scaled({', '.join(operands)}, acc={total})")


def matmul(draft: Draft) -> None:
    is_special = "warp_specialize" in draft.abilities and draft.chance(0.12)
    warps = draft.options["num_warps"] = draft.weighted({1: 0.5, 2: 0.5, 4: 6, 8: 2})
    if is_special:
        warps = draft.options["num_warps"] = max(warps, 4)
    by_descriptor = draft.chance(0.85 if is_special else 0.2)
    source = expressions.dot_source(draft)
    is_slow = source == "float32" or warps < 4
    heights = {16: 2, 32: 2, 64: 6 / (1 + 3 * is_slow), 128: (1 + 8 * is_special) * (not is_slow)}
    rows = draft.dim(draft.weighted(heights))
    columns = draft.dim(draft.weighted({16: 3, 32: 3, 64: 2 * (not is_slow), 128: 0.1}))
    inner, dtype = expressions.inner_axis(draft, source), expressions.dot_type(source)
    shapes = [(rows, inner), (inner, columns)]
    is_nested = draft.chance(0.3)
    outside = is_special and is_nested and draft.chance(0.5)
    draft.fuel = min(draft.fuel, draft.random.randint(0, 4))
    with contextlib.ExitStack() as stack:
        if is_nested:
            stack.enter_context(statements.loop(draft, draft.chance(0.7), specialize=outside))
        zeros = f"tl.zeros({listed((rows, columns))}, tl.{dtype})"
        start = value(draft, dtype, (rows, columns), 0) if draft.chance(0.15) else zeros
        total = draft.let(start, dtype, (rows, columns), "a")
        carried = []
        if not by_descriptor and draft.chance(0.4):
            carried += [statements.carry(draft, f"*{source}", shape) for shape in shapes]
        if draft.likes("side results", 0.3):
            shape = draft.random.choice([(rows,), (inner,), (columns,), shapes[0]])
            carried.append(statements.carry(draft, "float32", shape))
        is_chained = dtype == "float32" and not is_fp8(source) and draft.likes("chained", 0.2)
        fixed = (
            loaded_operand(draft, source, shapes[0], by_descriptor) if draft.chance(0.15) else ""
        )
        with statements.loop(draft, specialize=is_special and not outside):
            left = fixed or loaded_operand(draft, source, shapes[0], by_descriptor)
            if is_chained:  # As in attention.
                keys = loaded_operand(draft, source, (inner, inner), by_descriptor)
                scores = draft.let(dot(draft, source, left, keys), dtype, shapes[0]).name
                kept = f"tl.where({indices.loose_mask(draft, shapes[0], 1)}, {scores}, 0)"
                left = cast(
                    f"tl.clamp({draft.random.choice([scores, kept])}, -3.0, 3.0)", dtype, source
                )
            right = loaded_operand(draft, source, shapes[1], by_descriptor)
            for _ in range(draft.weighted({1: 9, 2: 1})):
                accumulate(draft, source, total, left, right)
            for variable in carried:
                statements.update(draft, variable)
            if draft.fuel > 0 and draft.chance(0.25):
                statements.statement(draft)
        if draft.fuel > 0 and draft.chance(0.5):
            shape = draft.random.choice([total.shape, total.shape[::-1], (rows,), (columns,)])
            kind = draft.dtype()
            accesses.store(draft, value(draft, kind, shape, 0.9), kind, shape)
