"""Small kernels that ask the front end what it accepts, and what that means.

Each is a kernel's body whose last line is its result. A name such as `f16` is a tensor of 16 loaded
values of that type, `f16b` is another, `F16` is a matrix of 16 by 16, `p_f16` points to the first,
and `n` is an int32 that is 5 at run time. `HELPERS` has the other names.
"""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

TYPES = {
    "b1": "int1",
    "i8": "int8",
    "u8": "uint8",
    "i32": "int32",
    "u32": "uint32",
    "i64": "int64",
    "f8": "float8e4nv",
    "f16": "float16",
    "bf16": "bfloat16",
    "f32": "float32",
    "f64": "float64",
}
SCALARS = ("3", "-1", "300", "2**31", "0.1", "1e39")
MIXED = (
    *("i8 i32", "u8 i8", "u32 i32", "b1 i8", "i32 f16", "i64 f32"),
    *("f16 bf16", "f16 f32", "bf16 f32", "bf16 i32", "f8 f16", "f32 f64"),
)
OPERATORS = "+ - * / // % & ^ << >> < >= == and"
FUNCTIONS = "minimum maximum cdiv fdiv div_rn umulhi add"
BINARY = (
    *(f"{{}} {it} {{}}" for it in OPERATORS.split()),
    *(f"tl.{it}({{}}, {{}})" for it in FUNCTIONS.split()),
    *("max({}, {})", "tl.where(b1, {}, {})", "tl.fma({0}, {1}, {1})", "tl.clamp({0}, -4, {1})"),
)
UNARY = ("-{}", "~{}", "not {}", "tl.load(p_{} + lane, lane < 9, other=-1)")
ALONG_AXIS = ("argmax({}, 0)", "argmin({}, 0)", "max({}, 0, True)[0]", "min({}, 0, True)[0]")
ATOMICS = ["add", "max", "min", "and", "or", "xor", "xchg"]

HELPERS = """
import collections, math, operator

Pair = collections.namedtuple("Pair", "x y")
SIZES = tl.constexpr((4, 4))
NAME = tl.constexpr("relu")

@triton.jit
def seven():
    return 7

@triton.jit
def nothing(x):
    pass

@triton.jit
def both(x, y):
    return x, y

@triton.jit
def early(x, flag):
    if flag > 9:
        return x
    return x + 1

@triton.jit
def default(x, scale=2, WIDTH: tl.constexpr = 16):
    return x * scale + tl.arange(0, WIDTH)

@triton.jit
def larger(a, b):
    return tl.maximum(a, b)
"""

STATEMENTS = Path(__file__).with_name("statements.txt").read_text().splitlines()


def _matrix() -> Iterator[str]:
    pairs = [(it, f"{it}b") for it in TYPES]
    pairs += [(left, f"{right}b") for left, right in map(str.split, MIXED)]
    pairs += itertools.product(TYPES, SCALARS)
    pairs += [("3", f"{it}b") for it in ("i8", "i32", "f16")] + [("0.1", "bf16b"), ("f16", "n")]
    yield from (form.format(*pair) for form in BINARY for pair in pairs)
    for name in TYPES:
        yield from (form.format(name) for form in UNARY)
        yield from (f"tl.{form.format(name)}" for form in ALONG_AXIS)
        yield from (f"{name}b.to(tl.{other})" for other in TYPES.values())
        for op in ATOMICS:
            yield f"tl.atomic_{op}(p_{name} + lane, {name}b); tl.load(p_{name} + lane)"


def all_of(one_operand: Iterable[str]) -> list[str]:
    """`one_operand` names the functions of `tl` that need one argument. Each meets each type."""
    found = [*STATEMENTS, *_matrix()]
    for function in one_operand:
        found += [f"tl.{function}({name})" for name in TYPES] + [f"f32.{function}()"]
    return list(dict.fromkeys(found))


def lines(probe: str) -> list[str]:
    """A semicolon ends a line, and a bar indents one."""
    return [it.strip().replace("| ", "    ") for it in probe.split(";")]
