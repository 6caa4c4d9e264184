"""Expressions of a given type and shape. Each production gives "" where it does not apply."""

from collections.abc import Callable

from ..case import BOOL, TYPES, bits, is_float, is_fp8
from . import accesses, indices
from .draft import ONE, TWO, Dim, Draft, Shape, Variable, elements, expanded, listed, product

Production = Callable[[Draft, str, Shape], str]
PRODUCTIONS: dict[Production, float] = {}
_FLOATS = [each for each in TYPES if is_float(each)]
_DOT_TYPES = ["float16", "bfloat16", "float32", "int8", "float8e4nv", "float8e5"]


def production(weight: float) -> Callable[[Production], Production]:
    def register(function: Production) -> Production:
        PRODUCTIONS[function] = weight
        return function

    return register


def cast(text: str, source: str, dtype: str) -> str:
    if source == dtype:
        return text
    if (is_fp8(source) or is_fp8(dtype)) and not (is_float(source) and is_float(dtype)):
        text = f"{text}.to(tl.float32)"
    if is_float(source) and dtype[0] == "u":
        text = f"{text}.to(tl.int32)"
    return f"{text}.to(tl.{dtype})"


def _settled(text: str, dtype: str) -> str:
    """Releases differ in how they widen a narrow type."""
    return f"{text}.to(tl.{dtype})" if bits(dtype) < 32 else text


def _adapted(draft: Draft, variable: Variable, dtype: str, shape: Shape) -> str:
    """Makes a variable of another shape fit, where that is natural."""
    text, source, have = variable.name, variable.dtype, variable.shape
    if source == BOOL or is_fp8(source):
        text, source = cast(text, source, "float32"), "float32"
    if have != shape and sorted(have) == sorted(shape) and len(set(have)) == len(have):
        text = f"tl.permute({text}, {[have.index(dim) for dim in shape]})"
    elif axes := [x for x in range(len(have)) if have[:x] + have[x + 1 :] == shape]:
        text = reduction(draft, text, source, draft.random.choice(axes))
    elif axes := [x for x in range(len(shape)) if shape[:x] + shape[x + 1 :] == have]:
        kept = set(range(len(shape))) - {draft.random.choice(axes)}
        text = f"tl.broadcast_to({expanded(text, kept, len(shape))}, {listed(shape)})"
    elif have != shape:
        if not (have and shape and elements(have) == elements(shape)):
            return ""
        text = f"tl.reshape({text}, {listed(shape)})"
    return cast(text, source, dtype)


def _leaf(draft: Draft, dtype: str, shape: Shape) -> str:
    if (known := draft.visible(dtype, shape)) and draft.chance(0.35):
        return draft.random.choice(known).name
    if (known := draft.visible()) and draft.chance(0.45):
        if text := _adapted(draft, draft.random.choice(known[-6:]), dtype, shape):
            return text
    kind = draft.pick({"load": 10, "index": 2, "constant": 0.3})
    if kind == "constant" and not is_fp8(dtype):
        return f"tl.full({listed(shape)}, {accesses.literal(draft, dtype)}, tl.{dtype})"
    if kind == "index":
        text = indices.index(draft, shape, draft.random.randint(0, 2))
        return cast(text if dtype == "int32" else f"({text} & 7)", "int32", dtype)
    return draft.let(accesses.load(draft, dtype, shape), dtype, shape).name


def value(draft: Draft, dtype: str, shape: Shape, effort: float = 0.6) -> str:
    """With the probability `effort`, it is more than a load or a variable."""
    if draft.fuel > 0 and draft.chance(effort):
        draft.fuel -= 1
        for _ in range(8):
            production = draft.pick(PRODUCTIONS)
            if is_fp8(dtype) and production not in _MOVES:
                continue
            if text := production(draft, dtype, shape):
                return draft.let(text, dtype, shape).name
    return _leaf(draft, dtype, shape)


def _loose(draft: Draft, dtype: str, shape: Shape) -> str:
    """It broadcasts to the shape."""
    kind = draft.weighted({"literal": 2, "part": 3 * bool(shape), "whole": 5})
    if kind == "literal":
        return accesses.literal(draft, dtype)
    kept = [axis for axis in range(len(shape)) if kind == "whole" or draft.chance(0.5)]
    text = value(draft, dtype, tuple(shape[axis] for axis in kept), 0.4)
    return expanded(text, kept, len(shape))


def condition(draft: Draft, shape: Shape) -> str:
    if draft.chance(0.5):
        return indices.loose_mask(draft, shape, draft.random.randint(0, 2))
    dtype, relation = draft.dtype(), draft.random.choice(["<", "<=", ">", ">=", "==", "!="])
    text = f"{value(draft, dtype, shape, 0.3)} {relation} {_loose(draft, dtype, shape)}"
    return draft.let(text, BOOL, shape).name


def combined(draft: Draft, dtype: str, left: str, right: str) -> str:
    operators = {"+": 8, "-": 2, "*": 1.5, "maximum": 2, "minimum": 1}
    operator = draft.pick(operators | ({} if is_float(dtype) else {"&": 0.5, "|": 0.5, "^": 1}))
    if not operator.isalpha():
        return f"({left} {operator} {right})"
    if right.strip("()-.0123456789") == "":
        right = f"tl.full([], {right}, tl.{dtype})"
    nan = is_float(dtype) and draft.likes("propagate_nan", 0.15)
    text = f"tl.{operator}({left}, {right}{', propagate_nan=tl.PropagateNan.ALL' * nan})"
    return f"{text}.to(tl.bfloat16)" if dtype == "bfloat16" else text


@production(10)
def _binary(draft: Draft, dtype: str, shape: Shape) -> str:
    return combined(draft, dtype, value(draft, dtype, shape), _loose(draft, dtype, shape))


@production(3)
def _elementwise(draft: Draft, dtype: str, shape: Shape) -> str:
    forms = {"tl.abs({})": 1.0, "-{}": 1.0 * (dtype[0] != "u")}
    if dtype == "float32":
        forms |= {"tl.clamp({}, -2.0, 3.0)": 1, "tl.fma({0}, {0}, {0})": 0.5}
        forms |= {"tl.floor({} * 0.5)": 0.5, "tl.ceil({} * 0.25)": 0.5}
        forms |= {"tl.clamp({}, -3.0, 3.0, propagate_nan=tl.PropagateNan.ALL)": 0.5}
    elif not is_float(dtype):
        forms |= dict.fromkeys(
            ["{} // 3", "{} // 4", "{} % 3", "{} % 4", "{} >> 1", "{} << 2"], 0.5
        )
        forms |= {"~{}": 0.5 * (dtype[0] != "u")}
    return draft.weighted(forms).format(value(draft, dtype, shape))


@production(1.5)
def _by_a_block(draft: Draft, dtype: str, shape: Shape) -> str:
    if is_float(dtype):
        return ""
    form = draft.random.choice(
        ["{} // ({} | 1)", "{} % ({} | 1)", "{} << ({} & 3)", "{} >> ({} & 3)"]
    )
    return form.format(value(draft, dtype, shape), value(draft, dtype, shape, 0.2))


@production(4)
def _where(draft: Draft, dtype: str, shape: Shape) -> str:
    other = value(draft, dtype, shape, 0) if is_fp8(dtype) else _loose(draft, dtype, shape)
    sides = draft.random.sample([value(draft, dtype, shape), other], 2)
    return f"tl.where({condition(draft, shape)}, {', '.join(sides)})"


@production(1)
def _conditional(draft: Draft, dtype: str, shape: Shape) -> str:
    chosen, other = value(draft, dtype, shape), value(draft, dtype, shape, 0.2)
    return f"{chosen} if {condition(draft, ())} else {other}"


@production(5)
def _cast(draft: Draft, dtype: str, shape: Shape) -> str:
    source = draft.dtype(TYPES)
    return "" if source == dtype else cast(value(draft, source, shape), source, dtype)


@production(0.6)
def _bitcast(draft: Draft, dtype: str, shape: Shape) -> str:
    if is_float(dtype) or bits(dtype) == 64:
        return ""
    source = draft.dtype([x for x in TYPES if bits(x) == bits(dtype) and x != dtype])
    text = accesses.load(draft, source, shape)
    return f"({text}.to(tl.{dtype}, bitcast=True) >> {min(bits(dtype) - 4, 9)}) & 31"


@production(3)
def _index(draft: Draft, dtype: str, shape: Shape) -> str:
    name = draft.let(indices.index(draft, shape, 3), "int32", shape, "x").name
    return cast(name if dtype in ("int32", "int64") else f"({name} % 16)", "int32", dtype)


def reduction(draft: Draft, text: str, dtype: str, axis: int | None, keep: bool = False) -> str:
    kinds = {"sum": 6, "max": 3, "min": 1, "larger": 0.7 * (axis is not None and not keep)}
    if not is_float(dtype):
        kinds |= {"xor_sum": 0.7, "either": kinds["larger"]}
    if (kind := draft.pick(kinds)) in ("larger", "either"):
        return f"tl.reduce({text}, {axis}, {kind})"
    if kind in ("max", "min") and dtype == "uint32":
        kind = "sum"
    return _settled(f"tl.{kind}({text}, {axis}{', keep_dims=True' * keep})", dtype)


def widened(draft: Draft, shape: Shape) -> tuple[Shape, int]:
    """The shape with one more axis, and which that is."""
    axis = draft.random.choice([len(shape), draft.random.randint(0, len(shape))])
    return (*shape[:axis], draft.axis(shape), *shape[axis:]), axis


@production(7)
def _reduce(draft: Draft, dtype: str, shape: Shape) -> str:
    if len(shape) > 2:
        return ""
    if not shape and draft.chance(0.4):
        return reduction(draft, value(draft, dtype, draft.shape(2)), dtype, None)
    source, axis = widened(draft, shape)
    text = value(draft, dtype, source)
    kind = draft.pick({"one": 8, "position": 1.5, "pair": 0.7})
    if kind == "position":
        return cast(
            f"(tl.arg{draft.random.choice(['max', 'min'])}({text}, {axis}) & 63)", "int32", dtype
        )
    if kind == "pair":
        operands = f"({text}, {value(draft, 'int32', source, 0.2)})"
        return _first_of_pair(draft, f"tl.reduce({operands}, {axis}, sum_and_least)", dtype, shape)
    return reduction(draft, text, dtype, axis)


def _first_of_pair(draft: Draft, text: str, dtype: str, shape: Shape, other: str = "int32") -> str:
    first, second = draft.name("v"), draft.name("v")
    draft.write(f"{first}, {second} = {text}")
    draft.scope.append(Variable(second, other, shape))
    return first


@production(2)
def _normalize(draft: Draft, dtype: str, shape: Shape) -> str:
    if not shape:
        return ""
    text = value(draft, dtype, shape)
    total = reduction(draft, text, dtype, draft.random.randrange(len(shape)), keep=True)
    return combined(draft, dtype, text, total)


@production(4)
def _scan(draft: Draft, dtype: str, shape: Shape) -> str:
    if not shape:
        return ""
    text, axis = value(draft, dtype, shape), draft.random.randrange(len(shape))
    reverse = ", reverse=True" * draft.likes("reverse", 0.25)
    kind = draft.pick({"cumsum": 5, "larger": 1, "latest": 1.5, "segments": 1})
    if kind == "cumsum":
        return _settled(f"tl.cumsum({text}, {axis}{reverse})", dtype)
    if kind != "segments":
        return f"tl.associative_scan({text}, {axis}, {kind}{reverse})"
    starts = f"{indices.mask(draft, shape, 1)}.to(tl.int32)"
    text = f"tl.associative_scan(({text}, {starts}), {axis}, segments{reverse})"
    return _first_of_pair(draft, text, dtype, shape)


@production(2)
def _broadcast(draft: Draft, dtype: str, shape: Shape) -> str:
    if not shape:
        return ""
    axis = draft.random.randrange(len(shape))
    text = value(draft, dtype, (*shape[:axis], ONE, *shape[axis + 1 :]))
    return f"tl.broadcast_to({text}, {listed(shape)})"


@production(4)
def _permute(draft: Draft, dtype: str, shape: Shape) -> str:
    if len(shape) < 2:
        return ""
    order = [1, 0] if len(shape) == 2 else draft.random.sample(range(len(shape)), len(shape))
    text = value(draft, dtype, tuple(shape[order.index(axis)] for axis in range(len(shape))))
    return f"tl.trans({text})" if len(shape) == 2 else f"tl.permute({text}, {order})"


@production(4)
def _reshape(draft: Draft, dtype: str, shape: Shape) -> str:
    if not shape:
        return ""
    whole = product(shape)
    by = min(whole.size, 1 << draft.random.randint(1, 6))
    parts = [whole.over(by), Dim(str(by), by)]
    sources = [(whole,), shape[::-1], tuple(parts), tuple(parts[::-1])]
    source = draft.random.choice([each for each in sources if each != shape] or sources)
    return f"tl.reshape({value(draft, dtype, source)}, {listed(shape)})"


@production(1.5)
def _join(draft: Draft, dtype: str, shape: Shape) -> str:
    if not shape or shape[-1].size < 2 or len(shape) > 3:
        return ""
    is_pair = shape[-1].size == 2 and len(shape) > 1
    half = shape[:-1] if is_pair else (*shape[:-1], shape[-1].over(2))
    operands = f"{value(draft, dtype, half)}, {value(draft, dtype, half, 0.3)}"
    return f"tl.join({operands})" if is_pair else f"tl.interleave({operands})"


@production(1.5)
def _split(draft: Draft, dtype: str, shape: Shape) -> str:
    if not shape or len(shape) > 2 or elements(shape) > draft.most_elements:
        return ""
    if draft.chance(0.5):
        pairs = value(draft, dtype, (*shape, TWO))
    else:
        doubled = value(draft, dtype, (*shape[:-1], product((shape[-1], TWO))))
        pairs = f"tl.reshape({doubled}, {listed((*shape, TWO))})"
    return _first_of_pair(draft, f"tl.split({pairs})", dtype, shape, dtype)


def below(draft: Draft, shape: Shape, bound: Dim) -> str:
    """A block of int32 from 0 to below the bound."""
    if draft.chance(0.5):
        return f"({indices.index(draft, shape, 2)} & ({bound.text} - 1))"
    table = draft.buffer("picks", "int32", 0, 4095) + indices.moving_offset(draft, shape)
    return f"(tl.load({table} + {indices.cells(draft, shape)[0]}) & ({bound.text} - 1))"


@production(2.5)
def _gather(draft: Draft, dtype: str, shape: Shape) -> str:
    if not shape:
        return ""
    axis = draft.random.randrange(len(shape))
    rows = draft.axis(shape[:axis] + shape[axis + 1 :])
    # Triton may shuffle each row to each result, and then takes so long that it seems to hang.
    if len(shape) > 1 and rows.size * shape[axis].size > 1 << 16:
        return ""
    table = value(draft, dtype, (*shape[:axis], rows, *shape[axis + 1 :]))
    return f"tl.gather({table}, {below(draft, shape, rows)}, {axis})"


@production(2)
def _histogram(draft: Draft, dtype: str, shape: Shape) -> str:
    if len(shape) != 1 or not 2 <= shape[0].size <= 256:
        return ""
    source = (draft.axis((Dim("", 4),)),)
    arguments = [below(draft, source, shape[0]), shape[0].text]
    if draft.likes("narrow histograms", 0.05):
        arguments[0] += f".to(tl.{draft.dtype(['int16', 'int64', 'uint8'])})"
    if "masked histograms" in draft.abilities and draft.chance(0.3):
        arguments.append(f"mask={indices.mask(draft, source, 1)}")
    return cast(f"tl.histogram({', '.join(arguments)})", "int32", dtype)


@production(0.8)
def _reorder(draft: Draft, dtype: str, shape: Shape) -> str:
    # Both take time to compile in proportion to the logarithm of the axis, or to its square.
    if not shape or not 2 <= shape[-1].size <= 32 or 4 * elements(shape) > draft.most_elements:
        return ""
    text = value(draft, dtype, shape)
    if shape[-1].size <= 8 and bits(dtype) == 32 and draft.chance(0.5):
        return f"tl.sort({text}, descending={draft.chance(0.5)})"
    return f"tl.flip({text}, {len(shape) - 1})"


def dot(draft: Draft, source: str, left: str, right: str, total: str = "") -> str:
    """Its type is `dot_type(source)`."""
    arguments = [left, right, *filter(None, [total])]
    if source == "float32":
        precisions = {"": 3, "ieee": 1, "tf32x3": 0.5 * ("tf32x3" in draft.abilities)}
        arguments += [f"input_precision='{x}'" for x in [draft.weighted(precisions)] if x]
    return f"tl.dot({', '.join(arguments)}{', out_dtype=tl.int32' * (source == 'int8')})"


def dot_source(draft: Draft) -> str:
    return "float16" if draft.chance(0.35) else draft.dtype(_DOT_TYPES)


def dot_type(source: str) -> str:
    return "int32" if source == "int8" else "float32"


def inner_axis(draft: Draft, source: str) -> Dim:
    return draft.dim(draft.weighted({16: 3 * (bits(source) > 8), 32: 3, 64: 1}))


@production(12)
def _dot(draft: Draft, dtype: str, shape: Shape) -> str:
    if len(shape) < 2 or len(shape) > 3 or not all(16 <= dim.size <= 128 for dim in shape[-2:]):
        return ""
    source = dot_source(draft)
    inner, result = inner_axis(draft, source), dot_type(source)
    draft.fuel -= 2
    left = value(draft, source, (*shape[:-1], inner), 0.4)
    right = value(draft, source, (*shape[:-2], inner, shape[-1]), 0.4)
    if source == dtype == "float16" and draft.chance(0.5):
        return f"tl.dot({left}, {right}, out_dtype=tl.float16)"
    total = value(draft, result, shape, 0.2) if draft.chance(0.3) else ""
    return cast(dot(draft, source, left, right, total), result, dtype)


@production(0.8)
def _sum_of_products(draft: Draft, dtype: str, shape: Shape) -> str:
    """Triton's Combine makes a dot of some of these."""
    if len(shape) != 2 or elements(shape) * 4 > draft.most_elements:
        return ""
    (a, b, c), axis = (shape[0], draft.axis(shape, 4), shape[1]), draft.random.choice([0, 1, 1, 2])
    a, b, c = [(b, a, c), (a, b, c), (a, c, b)][axis]
    left, right = value(draft, dtype, (a, b), 0.2), value(draft, dtype, (b, c), 0.2)
    return _settled(f"tl.sum({left}[:, :, None] * {right}[None, :, :], {axis})", dtype)


@production(0.8)
def _exchange(draft: Draft, dtype: str, shape: Shape) -> str:
    if dtype not in ("int32", "int64", "uint32", "float32"):
        return ""
    kinds = ["add", "xchg", "cas", "max"] + ["or", "xor"] * (dtype != "float32")
    operands = [value(draft, dtype, shape, 0.3)]
    if (kind := draft.random.choice(kinds)) == "cas":
        operands.insert(0, f"tl.full({listed(shape)}, 2, tl.{dtype})")
    offsets, size = indices.cells(draft, shape)
    place = f"{draft.region(draft.buffer('own', dtype, 1, 3), size)} + {offsets}"
    return f"tl.atomic_{kind}({place}, {', '.join(operands)})"


ELEMENTWISE = (_binary, _elementwise, _by_a_block, _where, _cast, _bitcast)
#: All that fp8 can do.
_MOVES = (_cast, _where, _broadcast, _permute, _reshape, _join, _split, _gather)
