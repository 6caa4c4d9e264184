"""What a generated kernel may call, besides Triton's own functions."""

#: Those that a reduction or a scan may combine with. The model has each again, in NumPy.
COMBINERS = {
    "either": "def either(a, b):\n    return a | b",
    "larger": "def larger(a, b):\n    return tl.where(a > b, a, b)",
    "latest": "def latest(a, b):\n    return tl.where(b != 0, b, a)",
    "sum_and_least": "def sum_and_least(a, x, b, y):\n    return a + b, tl.minimum(x, y)",
    "segments": "def segments(a, x, b, y):\n    return tl.where(y != 0, b, a + b), x | y",
}

#: The model runs these as it runs a kernel.
HELPERS = {
    "choose": "def choose(c, a, b):\n    if c:\n        return a\n    return b",
    "times": """def times(x, count):
    total = x - x
    for _ in range(count):
        total = total + x
    return total""",
    "largest_at": """def largest_at(p):
    return tl.max(tl.load(p + tl.arange(0, 256)), 0)""",
    "turn_over": """def turn_over(p, q):
    cells = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
    tl.store(p + cells, tl.trans(tl.load(q + cells)))""",
}
_NOT_INLINED = ("largest_at", "turn_over")

#: Inline PTX: its operands' type, its constraints, its `pack`, and the same in Triton.
ASSEMBLY = {
    "sub.s32 $0, $1, $2;": ("int32", "=r,r,r", 1, "a - b"),
    "lop3.b32 $0, $1, $2, 7, 0x6a;": ("int32", "=r,r,r", 1, "a & b ^ 7"),
    "max.f32 $0, $1, $2;": ("float32", "=f,f,f", 1, "tl.maximum(a, b)"),
    "sub.f16x2 $0, $1, $2;": ("float16", "=r,r,r", 2, "a - b"),
    "xor.b32 $0, $1, $2;": ("int8", "=r,r,r", 4, "a ^ b"),
    "sub.s64 $0, $2, $4; sub.s64 $1, $3, $5;": ("int64", "=l,=l,l,l,l,l", 2, "a - b"),
}


def definitions(names: set[str]) -> list[str]:
    """The source of each of these names that is a function here."""
    return [
        f"@triton.jit{'(noinline=True)' * (name in _NOT_INLINED)}\n{text}\n"
        for name, text in (COMBINERS | HELPERS).items()
        if name in names
    ]
