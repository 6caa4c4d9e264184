"""Stores, loops and branches."""

import contextlib
import re
from collections.abc import Callable, Iterator

from ..case import BOOL, TYPES, bits, is_float, is_fp8, is_pointer
from . import accesses, calls, expressions, indices
from .draft import TWO, Counter, Draft, Shape, Variable, listed, product
from .expressions import cast, combined, value

_MAX_DEPTH = 3


def observe(draft: Draft, variable: Variable) -> None:
    name, dtype, shape = variable
    if is_pointer(dtype):
        name, dtype = f"tl.load({name})", dtype[1:]
    accesses.store(draft, name, dtype, shape)


@contextlib.contextmanager
def observed(draft: Draft) -> Iterator[None]:
    """Stores the variables that a block carries or leaves unused, so that none is dead code."""
    known = len(draft.scope)
    yield
    for variable in draft.scope[known:]:
        uses = len(re.findall(rf"\b{variable.name}\b", "\n".join(draft.lines)))
        if uses == 1 or variable.name[0] in "ap":
            observe(draft, variable)


def _range(draft: Draft, name: str, keywords: str) -> tuple[str, Counter]:
    trips = draft.weighted({0: 1, 1: 1, 2: 2, 3: 3, 4: 3, 5: 2, 7: 1 + (draft.depth == 0)})
    start = draft.random.randint(-2, 5) if draft.likes("late starts", 0.2) else 0
    step = draft.pick({1: 12, 2: 1, 3: 1, 16: 1, 32: 0.5, -1: 0.7, -2: 0.3})
    stop = start + step * trips - (draft.random.randrange(step) if step > 1 else 0)
    stop -= step * draft.random.randint(0, 3) if trips == 0 else 0
    bounds = [draft.number(start, 0.3), draft.number(stop, 0.75), draft.number(step, 0.15)]
    if step > 0 and draft.likes("computed bounds", 0.25):
        trips = max(trips, 2)
        outer = [each.text for each in draft.counters]
        loaded = (
            f"tl.load({draft.buffer('table', 'int32', 0, 15)}{indices.moving_offset(draft, ())})"
        )
        computed = draft.random.choice([*outer, *outer, loaded, "tl.program_id(0)"])
        bounds[1] = f"{start} + {computed} % {trips + 1} * {step}"
    text = name if start == 0 else f"({name} - {start})"
    counter = Counter(text if step == 1 else f"({text} // {step})", max(trips, 1))
    bounds = bounds if bounds[2] != "(1)" else bounds[:2] if bounds[0] != "(0)" else bounds[1:2]
    return f"{'tl.' * bool(keywords)}range({', '.join(bounds)}{keywords})", counter


@contextlib.contextmanager
def loop(draft: Draft, flatten: bool = False, specialize: bool = False) -> Iterator[None]:
    name = draft.name("i")
    kind = "for" if flatten or specialize else draft.pick({"for": 12, "while": 1, "static": 0.6})
    if kind == "while":
        trips = draft.random.randint(0, 4)
        draft.write(f"{name} = 0")
        bound = draft.number(trips, 0.8)
        test = f"{bound} - {name}" if draft.chance(0.04) else f"{name} < {bound}"
        header, counter = f"while {test}:", Counter(name, max(trips, 1))
    elif kind == "static":
        header, counter = f"for {name}_ in tl.static_range(2):", Counter(name, 2)
    else:
        keywords = {
            f"num_stages={draft.random.randint(1, 4)}": draft.likes("num_stages", 0.45),
            f"loop_unroll_factor={draft.random.randint(2, 3)}": draft.likes("unroll", 0.08),
            "flatten=True": flatten or draft.likes("flatten", 0.05),
            "warp_specialize=True": specialize and "warp_specialize" in draft.abilities,
            "disallow_acc_multi_buffer=True": draft.likes("single buffer", 0.02),
        }
        text, counter = _range(draft, name, "".join(f", {k}" for k, on in keywords.items() if on))
        header = f"for {name} in {text}:"
        if draft.chance(0.01):
            draft.let("0", "int32", ())
            draft.lines[-1] = draft.lines[-1].replace(draft.scope[-1].name, name)
            draft.scope[-1] = Variable(name, "int32", ())
    with draft.nested(header, counter):
        if kind == "static":
            draft.write(f"{name} = {name}_")
        with observed(draft):
            yield
        if kind == "while":
            draft.write(f"{name} += 1")


def carry(draft: Draft, dtype: str, shape: Shape) -> Variable:
    """A variable that loops and branches may assign to."""
    if is_pointer(dtype):
        variable = draft.let(accesses.pointers(draft, dtype[1:], shape), dtype, shape, "p")
    elif dtype == "int32" and draft.likes("carried indices", 0.4):
        variable = draft.let(indices.index(draft, shape, 1), dtype, shape, "a")
    else:
        start = f"tl.full({listed(shape)}, {accesses.literal(draft, dtype)}, tl.{dtype})"
        start = value(draft, dtype, shape, 0.2) if draft.chance(0.3) else start
        variable = draft.let(start, dtype, shape, "a")
    draft.mutable.append(variable)
    return variable


def _carry_some(draft: Draft) -> list[Variable]:
    carried: list[Variable] = []
    for _ in range(draft.weighted({0: 1, 1: 6, 2: 3, 3: 0.5})):
        dtype, shape = (
            carried[-1][1:] if carried and draft.chance(0.5) else (draft.dtype(), draft.shape())
        )
        if not is_pointer(dtype) and draft.likes("carried pointers", 0.15):
            carried.append(carry(draft, f"*{dtype}", shape))
        carried.append(carry(draft, dtype, shape))
    if carried and draft.likes("twins", 0.08):
        carried.append(draft.let(*carried[-1], carried[-1].name[0]))
        draft.mutable.append(carried[-1])
    return carried


def update(draft: Draft, variable: Variable) -> None:
    name, dtype, shape = variable
    if is_pointer(dtype):
        step = draft.random.choice([product(shape).text] * 3 + ["16", "1", "2", draft.number(48)])
        text = (
            f"{name} + {step}" if draft.chance(0.85) else accesses.pointers(draft, dtype[1:], shape)
        )
        draft.write(f"{name} = {text}")
        return
    others = [each.name for each in draft.mutable if each[1:] == variable[1:] and each != variable]
    kinds = {"combine": 8, "reduce": 4 * (len(shape) < 3), "replace": 1, "copy": 3 * bool(others)}
    kind = draft.pick(kinds | {"advance": 3 * (dtype == "int32")})
    if kind == "reduce":
        source, axis = expressions.widened(draft, shape)
        part = expressions.reduction(draft, value(draft, dtype, source, 0.3), dtype, axis)
        text = combined(draft, dtype, *draft.random.sample([name, part], 2))
    elif kind == "combine":
        text = combined(draft, dtype, name, value(draft, dtype, shape))
    elif kind == "advance":
        text = f"{name} + {draft.number(indices.constant(draft), 0.3)}"
    else:
        text = draft.random.choice(others) if kind == "copy" else value(draft, dtype, shape)
    draft.write(f"{name} = {text}")


def _body(draft: Draft, carried: list[Variable], inner: Callable[[Draft], None] | None) -> None:
    steps: list[Variable | Callable[[Draft], None]] = [*carried, *filter(None, [inner])]
    steps += [statement] * draft.weighted({0: 4 * bool(steps), 1: 4, 2: 1})
    for step in draft.random.sample(steps, len(steps)):
        update(draft, step) if isinstance(step, Variable) else step(draft)


def _loop(draft: Draft) -> None:
    carried = _carry_some(draft)
    carried += [each for each in draft.mutable if each not in carried and draft.chance(0.6)]
    with loop(draft, specialize=draft.likes("specialize anything", 0.02)):
        _body(draft, carried, None)


def _nest(draft: Draft) -> None:
    carried = _carry_some(draft)
    with loop(draft, flatten=draft.chance(0.75)):
        _body(draft, [each for each in carried if draft.chance(0.5)], _loop)


def scalar_condition(draft: Draft) -> str:
    if draft.counters and draft.chance(0.6):
        test = draft.random.choice(["% 2 == 0", "% 2 == 1", "== 0", "> 0", "< 2", "% 3 != 1"])
        return f"{draft.random.choice(draft.counters).text} {test}"
    return expressions.condition(draft, ())


def _branch(draft: Draft) -> None:
    carried = [each for each in draft.mutable if draft.chance(0.6)] or _carry_some(draft)
    for header in [f"if {scalar_condition(draft)}:", "else:"][: draft.random.randint(1, 2)]:
        with draft.nested(header), observed(draft):
            _body(draft, [each for each in carried if draft.chance(0.8)], None)


def _store(draft: Draft) -> None:
    if (known := draft.visible()) and draft.chance(0.15):
        observe(draft, draft.random.choice(known))
        return
    dtype, shape = draft.dtype(TYPES), draft.shape()
    text = value(draft, dtype, shape, 0.95)
    accesses.store(draft, text, dtype, shape)
    if len(shape) == 2 and draft.chance(0.5 if is_fp8(dtype) else 0.1):
        accesses.store(draft, f"tl.trans({text})", dtype, shape[::-1])


def _store_apart(draft: Draft) -> None:
    """Neighbours by stores of their own, which ptxas may merge again."""
    dtype, shape, count = draft.dtype(TYPES), draft.shape(), draft.random.choice([2, 2, 4])
    source = draft.dtype(TYPES) if draft.chance(0.6) else dtype
    parts = [value(draft, source, (*shape, *[TWO] * (count // 2)), 0.3)]
    while shape and len(parts) < count:
        halves = [(draft.name("v"), draft.name("v")) for _ in parts]
        for (low, high), part in zip(halves, parts):
            draft.write(f"{low}, {high} = tl.split({part})")
        parts = [half[side] for side in (0, 1) for half in halves]
    accesses.store(draft, value(draft, dtype, shape, 0), dtype, shape)
    offsets, size = indices.cells(draft, shape)
    place = f"{draft.region(draft.buffer('dst', dtype, 7, 7), size * count)} + {offsets} * {count}"
    for number, part in enumerate(parts if shape else ()):
        draft.write(f"tl.store({place} + {number}, {cast(part, source, dtype)})")


def _store_indices(draft: Draft) -> None:
    shape = draft.shape()
    draft.fuel -= 2
    if draft.chance(0.2):
        draft.let(indices.mask(draft, shape, 3), BOOL, shape)
    else:
        observe(draft, draft.let(indices.index(draft, shape, 4), "int32", shape, "x"))


def _atomic(draft: Draft) -> None:
    dtype = draft.dtype(["int32", "float32", "int64", "uint32", "float16", "float64"])
    kinds = ["add"] * 3 + ["max", "min"] * (bits(dtype) > 16 and not is_float(dtype))
    kind = draft.random.choice(kinds + ["and", "or", "xor"] * (not is_float(dtype)))
    shape = draft.shape()
    is_able = "descriptor atomics" in draft.abilities and kind == "add"
    if is_able and accesses.has_descriptor(draft, dtype, shape) and draft.chance(0.3):
        buffer = draft.buffer("shared add", dtype)
        name = accesses.describe(draft, buffer, buffer, shape, [dim.size for dim in shape])
        draft.write(f"{name}.atomic_add({[0] * len(shape)}, {value(draft, dtype, shape)})")
        return
    offsets = indices.cells(draft, shape)[0]
    if draft.chance(0.4):
        offsets = expressions.below(draft, shape, draft.axis())
    arguments = [f"{draft.buffer(f'shared {kind}', dtype)} + {offsets}", value(draft, dtype, shape)]
    if draft.chance(0.35):
        arguments.append(indices.loose_mask(draft, shape, 1))
    if draft.chance(0.5):
        arguments.append("sem='relaxed'")
    draft.write(f"tl.atomic_{kind}({', '.join(arguments)})")


def _convert(draft: Draft) -> None:
    """Infinities, NaN and the signs of zeros, which arithmetic is kept free of."""
    floats = [each for each in TYPES if is_float(each)]
    source, shape = draft.dtype(floats), draft.shape()
    if draft.chance(0.3) and "float8e5" in draft.abilities:
        source = draft.dtype(list(filter(is_fp8, floats)))
    dtype = draft.dtype([each for each in floats if not is_fp8(each)])
    is_of_zeros = draft.chance(0.25) and bits(dtype) < 64
    buffer = draft.buffer("src" if is_of_zeros else "special", source)
    text = cast(f"tl.load({buffer} + {indices.cells(draft, shape)[0]})", source, dtype)
    if is_of_zeros:
        text = draft.random.choice(
            [f"(-{text})", f"tl.where({indices.mask(draft, shape, 0)}, {text}, -0.0)"]
        )
        dtype = f"int{bits(dtype)}"
        text = f"{text}.to(tl.{dtype}, bitcast=True)"
    accesses.store(draft, text, dtype, shape)


def _through_memory(draft: Draft) -> None:
    """Each trip reads what the trip before has written."""
    if "num_ctas" in draft.options:
        return _store(draft)
    kind = draft.weighted({"row": 1, "block": 2, "bound": 1.5})
    dtype = "int32" if kind == "bound" else draft.dtype(["int32", "float32", "int64", "float16"])
    shape = () if kind == "bound" else draft.shape()
    if kind == "row":
        shape = (draft.dim(draft.options["num_warps"] * draft.warp_size),)
    offsets = indices.lanes(shape, 0) if kind == "row" else indices.cells(draft, shape)[0]
    size = product(shape)
    room = size.size * (8 if kind == "row" else 4) + 1024
    buffer = draft.buffer(f"state {kind}", dtype, 0, 2)
    state = draft.name("state_at")
    draft.write(f"{state} = {draft.region(buffer, room, max(size.size, 16))}")
    carried = _carry_some(draft)
    with loop(draft, flatten=kind == "bound" and draft.chance(0.7)):
        trip = f" + {draft.counters[-1].text} * {size.text}" * (kind == "row")
        seen = draft.let(f"tl.load({state}{trip} + {offsets})", dtype, shape).name
        if kind == "bound":
            name = draft.name("i")
            with draft.nested(f"for {name} in range({seen}):", Counter(name, 10)), observed(draft):
                _body(draft, carried, None)
        else:
            _body(draft, carried, None)
        step = "1" if kind == "bound" else value(draft, dtype, shape, 0.2)
        if kind == "row":
            draft.write(f"tl.store({state}{trip} + {size.text} + {offsets}, {seen} + {step})")
            return
        draft.write("tl.debug_barrier()")
        written = indices.cells(draft, shape)[0]
        draft.write(f"tl.store({state} + {written}, {seen} + {step})")
        draft.write("tl.debug_barrier()")


def _leave(draft: Draft) -> None:
    with draft.nested(f"if {scalar_condition(draft)}:"):
        with observed(draft):
            _store(draft)
        draft.write("return")


def _assume(draft: Draft) -> None:
    for name, number in draft.scalars.items():
        draft.write(
            f"tl.assume({name} {'> 0' if number > 0 else '>= 0' if number == 0 else '< 0'})"
        )
    _store(draft)


def statement(draft: Draft) -> None:
    kinds: dict[Callable[[Draft], None], float] = {_store: 8, _store_indices: 3, _atomic: 1}
    kinds |= {_convert: 0.4, _store_apart: 0.8, calls.turn_over: 0.3}
    if draft.fuel > 0 and draft.depth < _MAX_DEPTH:
        kinds |= {_loop: 8 / (1 + draft.depth), _branch: 2 + draft.depth}
    if draft.fuel > 0 and draft.depth == 0:
        kinds |= {_nest: 4, _through_memory: 1, _leave: 0.3, _assume: 0.5}
    draft.fuel -= 1
    draft.pick(kinds)(draft)
