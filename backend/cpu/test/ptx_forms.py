"""Forms of PTX instructions, seeded inputs for them, and a kernel that runs them on any device.

`python ptx_forms.py` prints `ptx_digests.json` on an NVIDIA GPU of sm_90 or later.
"""

import hashlib
import itertools
import json
import re
import zlib
from typing import NamedTuple

import ml_dtypes
import numpy as np
import triton
import triton.language as tl

COUNT = 2048
FLOATS = {
    "f64": np.float64,
    "f32": np.float32,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
}


class Form(NamedTuple):
    """`text` computes the register `d` from `a`, `b`, `c` and `e`."""

    text: str
    result: str
    operands: tuple[str, ...]


def expand(pattern, types):
    """Each `<x|y>` gives a form for each choice. In `types`, a digit is that choice's text."""
    parts = re.split("<(.*?)>", pattern)
    for choices in itertools.product(*(part.split("|") for part in parts[1::2])):
        text = "".join(itertools.chain(*itertools.zip_longest(parts[::2], choices, fillvalue="")))
        result, *operands = (choices[int(t)] if t.isdigit() else t for t in types.split())
        # Only floats need inputs of their own kind.
        operands = [re.sub(r"^[us](\d+)(x2)?", lambda m: f"b{width(m[0])}", t) for t in operands]
        if ";" not in text:
            text += f" d, {', '.join('abce'[: len(operands)])};"
        yield Form(text, result, tuple(operands))


def width(kind):
    element, _, count = kind.partition("x")
    known = {"pred": 1, "count": 32, "divisor": 64, "e2m1": 4}
    bits = known.get(element) or (8 if "m" in element else int(re.search(r"\d+", element)[0]))
    return bits * int(count or 1)


def forms(*pairs):
    return [form for pattern, types in pairs for form in expand(pattern, types)]


INTEGERS = "<u16|s16|u32|s32|u64|s64>"
ALL_INTEGERS = "<u8|s8|u16|s16|u32|s32|u64|s64>"
ROUNDED = "<rn|rz|rm|rp>"
WHOLE = "<rni|rzi|rmi|rpi>"
ORDERS = "<eq|ne|lt|le|gt|ge|equ|neu|ltu|leu|gtu|geu|num|nan>"

EXACT = forms(
    (f"<add|sub|min|max|mul.lo|mul.hi>.{INTEGERS}", "1 1 1"),
    (f"<mad.lo|mad.hi|sad>.{INTEGERS}", "1 1 1 1"),
    ("<add|sub>.sat.s32", "s32 s32 s32"),
    ("<min|max>.relu.<s32|s16x2>", "1 1 1"),
    ("<add|min|max>.<u16x2|s16x2>", "1 1 1"),
    ("mul.wide.<u16|s16>", "b32 0 0"),
    ("mul.wide.<u32|s32>", "b64 0 0"),
    ("mad.wide.<u32|s32>", "b64 0 0 b64"),
    ("<mad|mad24>.hi.sat.s32", "s32 s32 s32 s32"),
    ("mul24.<lo|hi>.<u32|s32>", "1 1 1"),
    ("mad24.<lo|hi>.<u32|s32>", "1 1 1 1"),
    ("max.u32 d, b, 1; <div|rem>.<u32|s32> d, a, d;", "b32 b32 b32"),
    ("max.u64 d, b, 1; <div|rem>.<u64|s64> d, a, d;", "b64 b64 b64"),
    ("<abs|neg>.<s16|s32|s64>", "1 1"),
    ("add.cc.u32 d, a, b; addc.cc.u32 d, c, e; addc.u32 d, d, d;", "b32 b32 b32 b32 b32"),
    ("sub.cc.u32 d, a, b; subc.cc.u32 d, c, e; subc.u32 d, d, a;", "b32 b32 b32 b32 b32"),
    ("mad.lo.cc.u32 d, a, b, c; madc.hi.u32 d, a, b, e;", "b32 b32 b32 b32 b32"),
    ("<dp4a|dp2a.lo|dp2a.hi>.<u32|s32>.<u32|s32>", "b32 b32 b32 b32"),
    ("<and|or|xor>.<pred|b16|b32|b64>", "1 1 1"),
    ("<not|cnot|mov>.<b16|b32|b64>", "1 1"),
    ("<not|mov>.pred", "pred pred"),
    ("lop3.b32 d, a, b, c, <0x96|0xE8|0xCA|1|(0xf0 & 0xcc) ^ ~0xaa & 255>;", "b32 b32 b32 b32"),
    ("shl.<b16|b32|b64>", "0 0 count"),
    ("shr.<b16|s16|u32|s32|u64|s64>", "0 0 count"),
    ("shf.<l|r>.<clamp|wrap>.b32", "b32 b32 b32 count"),
    ("prmt.b32<|.f4e|.b4e|.rc8|.ecl|.ecr|.rc16>", "b32 b32 b32 b32"),
    ("prmt.b32 d, a, b, <0x5410|0xD9C8|0x0123>;", "b32 b32 b32"),
    ("bfe.<u32|s32>", "0 0 count count"),
    ("and.b32 d, b, 255; bfe.<u32|s32> d, a, d, 5;", "b32 b32 count"),
    ("bfe.<u64|s64>", "0 0 count count"),
    ("bfi.<b32|b64>", "0 0 0 count count"),
    ("szext.<clamp|wrap>.<u32|s32>", "b32 b32 count"),
    ("bmsk.<clamp|wrap>.b32", "b32 count count"),
    ("<popc|clz>.<b32|b64>", "b32 1"),
    ("brev.<b32|b64>", "0 0"),
    ("bfind<|.shiftamt>.<u32|s32|u64|s64>", "b32 1"),
    ("mov.b32 d, {a, b};", "b32 b16 b16"),
    ("mov.b64 {_, d}, a;", "b32 b64"),
    ("{ .reg .b8 w, x, y, z; mov.b32 {w, x, y, z}, a; mov.b32 d, {y, z, z, w}; }", "b32 b32"),
    ("setp.<eq|ne|lt|le|gt|ge>.<s16|u32|s32|u64>", "pred 1 1"),
    ("setp.<lo|ls|hi|hs>.u32", "pred b32 b32"),
    (f"setp.{ORDERS}.<f32|f64>", "pred 1 1"),
    ("setp.<lt|equ>.<ftz.f32>", "pred f32 f32"),
    ("setp.<lt|equ>.<f16|bf16>", "pred 1 1"),
    ("set.<lt|neu>.u32.<f32|f64>", "u32 1 1"),
    # For `.f32.f32` in this harness, ptxas 12.8 gives the integer 1 where PTX promises 1.0.
    ("set.<lt|neu>.f32.f64", "f32 f64 f64"),
    ("set.<lt|neu>.<f16x2|u32>.f16x2", "b32 f16x2 f16x2"),
    ("set.ge.bf16x2.bf16x2", "b32 bf16x2 bf16x2"),
    ("set.lt.<and|or|xor>.u32.s32 d, a, b, !c;", "b32 b32 b32 pred"),
    ("selp.<b16|f32|s64>", "0 0 0 pred"),
    ("slct.b32.<s32|f32>", "b32 b32 b32 0"),
    ("testp.<finite|infinite|number|notanumber|normal|subnormal>.<f32|f64>", "pred 1"),
    (f"<add|sub|mul|div>.{ROUNDED}<|.ftz>.f32", "f32 f32 f32"),
    (f"<add|sub|mul|div>.{ROUNDED}.f64", "f64 f64 f64"),
    ("<add|sub|mul><|.sat|.ftz.sat>.f32", "f32 f32 f32"),
    (f"<fma|mad>.{ROUNDED}<|.ftz|.sat>.f32", "f32 f32 f32 f32"),
    (f"fma.{ROUNDED}.f64", "f64 f64 f64 f64"),
    (f"<rcp|sqrt>.{ROUNDED}.<f32|f64>", "2 2"),
    ("<rcp|sqrt>.rn.ftz.f32", "f32 f32"),
    ("<add|sub|mul>.rn<|.ftz|.sat>.<f16|f16x2>", "2 2 2"),
    ("<add|sub|mul>.<bf16|bf16x2>", "1 1 1"),
    ("fma.rn<|.ftz|.sat|.relu>.<f16|f16x2>", "1 1 1 1"),
    ("fma.rn<|.relu>.<bf16|bf16x2>", "1 1 1 1"),
    ("<abs|neg>.<f16|bf16x2|f32|f64>", "1 1"),
    ("<abs|neg>.ftz.<f16x2|f32>", "1 1"),
    ("copysign.<f32|f64>", "0 0 0"),
    ("<min|max><|.NaN|.xorsign.abs|.NaN.xorsign.abs>.<f32|f16x2|bf16>", "2 2 2"),
    ("<min|max>.ftz.<f32|f16>", "1 1 1"),
    ("<min|max>.f64", "f64 f64 f64"),
    (f"cvt.{ALL_INTEGERS}.<u8|s8|s16|u32|s64>", "0 1"),
    ("cvt.sat.<u8|s8|u16|s16>.<u32|s32|u64|s64>", "0 1"),
    ("cvt.sat.<u32|u64>.<s8|s32|s64>", "0 1"),
    ("cvt.sat.<s32>.<u32|s64>", "0 1"),
    ("cvt.<u8|s8|s16>.<s8|u32>", "b32 b32"),
    (f"cvt.{WHOLE}.{ALL_INTEGERS}.f32", "1 f32"),
    ("cvt.<rni|rzi>.<u8|s16|u32|s32|s64>.<f16|f64>", "1 2"),
    ("cvt.rmi.<s32|u64>.bf16", "0 bf16"),
    ("cvt.<rmi|rpi>.ftz.s32.f32", "s32 f32"),
    (f"cvt.{ROUNDED}.<f16|bf16|f32|f64>.<s16|u32|s64>", "1 2"),
    (f"cvt.{ROUNDED}.<f32|f64>.<s32|u64>", "1 2"),
    (f"cvt.{WHOLE}.f32.f32", "f32 f32"),
    (f"cvt.{WHOLE}.f64.f64", "f64 f64"),
    (f"cvt.{WHOLE}.f16.f16", "f16 f16"),
    ("cvt.<sat|ftz|rpi.ftz>.f32.f32", "f32 f32"),
    ("cvt.<f32|f64>.<f16|bf16>", "0 1"),
    ("cvt<|.ftz>.f64.f32", "f64 f32"),
    (f"cvt.{ROUNDED}.<f16|bf16>.<f32|f64>", "1 2"),
    (f"cvt.{ROUNDED}<|.ftz>.f32.f64", "f32 f64"),
    ("cvt.rn.sat.f16.f32", "f16 f32"),
    ("cvt.rn.bf16.f16", "bf16 f16"),
    ("cvt.rn.f16.bf16", "f16 bf16"),
    ("cvt.<rn|rz><.relu|.satfinite>.<f16|bf16>.f32", "2 f32"),
    ("cvt.<rn|rz><|.relu|.satfinite>.<f16x2|bf16x2>.f32", "2 f32 f32"),
    ("cvt.<rna|rna.satfinite|rn|rz|rn.relu>.tf32.f32", "f32 f32"),
    ("cvt.rn.satfinite<|.relu>.<e4m3x2|e5m2x2>.f32", "1 f32 f32"),
    ("cvt.rn.satfinite<|.relu>.<e4m3x2|e5m2x2>.f16x2", "1 f16x2"),
    ("cvt.rn<|.relu>.f16x2.<e4m3x2|e5m2x2>", "f16x2 1"),
    ("cvt.pack.sat.<u16|s16>.s32", "b32 b32 b32"),
    ("cvt.pack.sat.<u8|s8|u4|s4|u2|s2>.s32.b32", "b32 b32 b32 b32"),
) + [
    Form(
        f"{{ .reg .pred p, q; setp.lt{join}.{kind} p|q, a, b{', !c' * bool(join)}; "
        "selp.b32 d, 1, 0, p; @q or.b32 d, d, 2; }",
        "b32",
        (kind, kind, "pred"),
    )
    for join in ("", ".and", ".or", ".xor")
    for kind in ("f32", "f16x2")
]

APPROXIMATE = forms(
    ("<rcp|sqrt|rsqrt|sin|cos|lg2|ex2>.approx<|.ftz>.f32", "f32 f32"),
    ("tanh.approx.<f32|f16|f16x2|bf16|bf16x2>", "0 0"),
    ("ex2.approx.<f16|f16x2>", "0 0"),
    ("ex2.approx.ftz.<bf16|bf16x2>", "0 0"),
    ("div.<approx|full><|.ftz>.f32", "f32 f32 f32"),
    ("<rsqrt.approx|rsqrt.approx.ftz|rcp.approx.ftz>.f64", "f64 f64"),
)


def _special_floats(dtype):
    info = ml_dtypes.finfo(dtype)
    least, normal, most = float(info.smallest_subnormal), float(info.tiny), float(info.max)
    numbers = [0, least, normal - least, normal, 0.5, 1, 1.5, 2.5, 448, 65520, 2.0**31, most]
    numbers = np.array([*numbers, 1 - float(info.epsneg), 2.0**-24, np.inf, np.nan])
    with np.errstate(all="ignore"):
        return np.concatenate([numbers, -numbers]).astype(dtype)


def _element_bits(kind, place, random):
    """Every pair of 32 special values, and then random ones."""
    bits = width(kind)
    noise = random.randint(0, 2**64, COUNT, dtype=np.uint64) >> np.uint64(64 - bits)
    if kind == "count":
        return np.where(noise % 8 == 0, noise >> 3 & 255, (noise >> 3) % 67)
    if kind in FLOATS and bits > 8:
        unsigned = f"u{bits // 8}"
        special = _special_floats(FLOATS[kind]).view(unsigned)
        # Few significant bits make ties, and near exponents make sums that cancel.
        scales = np.ldexp(1.0, random.randint(-20, 3, COUNT))
        tame = np.ldexp(random.randint(-4096, 4096, COUNT), random.randint(0, 3, COUNT)) * scales
        rough = (random.random_sample(COUNT) - 0.5) * np.ldexp(1.0, random.randint(-8, 12, COUNT))
        near = np.where(np.arange(COUNT) % 2, tame, rough).astype(FLOATS[kind]).view(unsigned)
        noise = np.where(np.arange(COUNT) % 3, near, noise)
    else:
        edges = [2**n + step for n in (7, 8, 15, 16, 31, 63) for step in (-1, 0)] + [0, 1, 2, 3]
        special = np.array([n % 2**bits for n in edges + [~n for n in edges]], np.uint64)
        noise >>= np.where(np.arange(COUNT) % 2, 0, noise % np.uint64(bits)).astype(np.uint64)
    if bits > 8:
        index = np.arange(1024)
        noise[:1024] = special[
            [index % 32, index // 32, random.randint(0, 32, 1024)][min(place, 2)]
        ]
    return noise


def inputs(kinds):
    """Four rows of bits, of which the first are for operands of these kinds."""
    random = np.random.RandomState(zlib.crc32(" ".join(kinds).encode()))
    rows = np.zeros((4, COUNT), np.uint64)
    for place, kind in enumerate(kinds):
        element, _, count = kind.partition("x")
        for lane in range(int(count or 1)):
            part = np.roll(_element_bits(element, place, random), 1024 * lane)
            rows[place] |= part.astype(np.uint64) << np.uint64(lane * width(element))
    return rows


@triton.jit
def evaluate(x, out, TEXT: tl.constexpr, CONSTRAINTS: tl.constexpr, RESULTS: tl.constexpr):
    i = tl.program_id(0) * 128 + tl.arange(0, 128)
    n = tl.num_programs(0) * 128
    rows = [tl.load(x + i), tl.load(x + n + i), tl.load(x + 2 * n + i), tl.load(x + 3 * n + i)]
    results = tl.inline_asm_elementwise(TEXT, CONSTRAINTS, rows, [tl.int64] * RESULTS, True, 1)
    for row in tl.static_range(RESULTS):
        tl.store(out + row * n + i, results[row])


def _declare(name, kind):
    return f".reg .{'pred' if kind == 'pred' else f'b{width(kind)}'} {name};"


def assemble(group):
    """One piece of PTX for forms that have the same operands, and its constraints."""
    lines = []
    for number, (name, kind) in enumerate(zip("abce", group[0].operands, strict=False), len(group)):
        move = (
            "setp.ne.u64 {}, ${}, 0;" if kind == "pred" else f"cvt.u{width(kind)}.u64 {{}}, ${{}};"
        )
        lines += [_declare(name, kind), move.format(name, number)]
    for number, form in enumerate(group):
        is_predicate = form.result == "pred"
        move = (
            "selp.u64 ${}, 1, 0, d;" if is_predicate else f"cvt.u64.u{width(form.result)} ${{}}, d;"
        )
        lines += ["{", _declare("d", form.result), form.text, move.format(number), "}"]
    return "\n".join(["{", *lines, "}"]), ",".join(["=l"] * len(group) + ["l"] * 4)


def run(some_forms, put=np.array, get=np.asarray, rows=None):
    """The bits of each form's results. `put` and `get` move an array to the device and back."""
    results = {}
    ordered = sorted(some_forms, key=lambda form: form.operands)
    for kinds, group in itertools.groupby(ordered, key=lambda form: form.operands):
        group = list(group)
        x = (inputs(kinds) if rows is None else rows).view(np.int64)
        out = put(np.zeros((len(group), x.shape[1]), np.int64))
        evaluate[(x.shape[1] // 128,)](put(x), out, *assemble(group), len(group))
        results.update(zip(group, get(out).view(np.uint64), strict=True))
    return results


def run_on_gpu(some_forms):
    import torch

    return run(some_forms, lambda x: torch.from_numpy(x).cuda(), lambda x: x.cpu().numpy())


def numbers(bits, kind):
    """The floats in `bits`, with a column for each element."""
    element = kind.partition("x")[0]
    with np.errstate(all="ignore"):
        return bits.astype(f"u{width(kind) // 8}").view(FLOATS[element]).reshape(len(bits), -1)


def comparable(form, bits):
    """`bits` with one code for NaN, whose payload PTX leaves open."""
    if form.result.partition("x")[0] not in FLOATS:
        return bits
    values = numbers(bits, form.result)
    codes = values.view(f"u{values.itemsize}")
    with np.errstate(all="ignore"):
        return np.where(np.isnan(values), ~codes.dtype.type(0), codes)


def digests(results):
    return {
        f"{form.text} {' '.join(form.operands)}": hashlib.sha256(
            comparable(form, results[form]).tobytes()
        ).hexdigest()[:8]
        for form in EXACT
    }


if __name__ == "__main__":
    print(json.dumps(digests(run_on_gpu(EXACT)), indent=0))
