"""Integers and masks made of ranges, whose runs and repeats Triton's AxisInfo reasons about."""

from ..case import BOOL
from .draft import ONE, TWO, Dim, Draft, Shape, elements, expanded, product

_DIVISORS = {2: 3, 4: 4, 8: 4, 16: 3, 32: 2, 64: 1, 3: 1, 6: 1, 12: 1, 17: 1, 48: 1}
_ADDENDS = [0, 1, 2, 3, 4, 5, 8, 16, 17, 24, 32, 48, 64, 100, 128, 256, 512]


def lanes(shape: Shape, axis: int) -> str:
    return expanded(f"tl.arange(0, {shape[axis].text})", [axis], len(shape))


def constant(draft: Draft) -> int:
    value = draft.random.choice(_ADDENDS)
    return -value if draft.likes("negative indices", 0.15) else value


def scalar(draft: Draft) -> str:
    """An int32 that is known only at run time."""
    known = [each.name for each in draft.visible("int32", ())]
    if known and draft.chance(0.6):
        name = draft.random.choice(known[-4:])
    elif draft.chance(0.25):
        name = "tl.program_id(0)"
    else:
        name = draft.argument(constant(draft))
        return name if name.isidentifier() else f"tl.full([], {name}, tl.int32)"
    return f"({name} * {draft.random.choice([2, 4, 8, 16, 64])})" if draft.chance(0.4) else name


def _operand(draft: Draft, shape: Shape, depth: int) -> str:
    """It broadcasts to the shape."""
    kind = draft.weighted({"literal": 3, "scalar": 3, "part": 3 * (len(shape) > 1), "whole": 2})
    if kind == "part":
        axis = draft.random.randrange(len(shape))
        return expanded(index(draft, shape[axis : axis + 1], depth), [axis], len(shape))
    if kind == "whole":
        return index(draft, shape, depth)
    return scalar(draft) if kind == "scalar" else f"({constant(draft)})"


def _from_parts(draft: Draft, shape: Shape, depth: int) -> str:
    terms = []
    for axis, dim in enumerate(shape):
        term = expanded(index(draft, (dim,), draft.random.randint(0, depth)), [axis], len(shape))
        stride = draft.random.choice([product(shape[axis + 1 :]).text, "1", "1", "4", "16", "3"])
        terms.append(term if stride == "1" else f"{term} * ({stride})")
    return f"({draft.weighted({' + ': 9, ' - ': 1, ' ^ ': 1, ' | ': 1}).join(terms)})"


def _simplest(draft: Draft, shape: Shape, depth: int) -> str:
    if not shape:
        return scalar(draft)
    if len(shape) > 1:
        return _from_parts(draft, shape, depth)
    if draft.chance(0.1):
        start = draft.random.choice(_ADDENDS)
        return f"tl.arange({start}, {start} + {shape[0].text})"
    return lanes(shape, 0)


def index(draft: Draft, shape: Shape, depth: int) -> str:
    """A block of int32."""
    known = [each for each in draft.visible("int32", shape) if each.name[0] in "xa"]
    if known and draft.chance(0.3):
        return draft.random.choice(known).name
    if depth <= 0 or (len(shape) > 1 and draft.chance(0.4)):
        return _simplest(draft, shape, depth)
    inner = index(draft, shape, depth - 1)
    kinds = {"+": 6, "-": 2, "from": 1, "*": 3, "//": 4, "%": 4, "&": 1.5, "|": 1, "^": 1}
    kinds |= {">>": 1.5, "<<": 1, "minimum": 1, "maximum": 1, "where": 2, "cast": 1, "abs": 0.3}
    kinds |= {"product": 0.5, "reshape": 1.0 * (len(shape) > 1), "mask": 0.5}
    kind, divisor = draft.pick(kinds), draft.weighted(_DIVISORS)
    if kind in ("*", "//", "%"):
        sign = -1 if draft.likes("negative factors", 0.05) else 1
        return f"({inner} {kind} {draft.number(sign * divisor, 0.2)})"
    if kind in (">>", "<<"):
        return f"({inner} {kind} {draft.random.randint(0, 4)})"
    if kind == "&" and draft.chance(0.7):
        return f"({inner} & {draft.random.choice([divisor - 1, -divisor, divisor])})"
    if kind == "cast":
        through = draft.dtype(["int8", "uint8", "int16", "uint16", "int64", "uint32"])
        step = draft.random.choice(["", f" // {divisor}", f" % {divisor}", f" + {divisor}"])
        return f"({inner}.to(tl.{through}){step}).to(tl.int32)"
    if kind == "abs":
        return f"tl.abs({inner})"
    if kind == "mask":
        return f"({inner} + {mask(draft, shape, depth - 1)}.to(tl.int32))"
    if kind == "reshape":
        flat = index(draft, (product(shape),), depth - 1)
        return f"tl.reshape({flat}, [{', '.join(dim.text for dim in shape)}])"
    other = _operand(draft, shape, depth - 1)
    if kind == "where":
        condition = loose_mask(draft, shape, depth - 1)
        return f"tl.where({condition}, {', '.join(draft.random.sample([inner, other], 2))})"
    if kind in ("minimum", "maximum"):
        return f"tl.{kind}({inner}, {other})"
    if kind == "from":
        return f"({other} - {inner})"
    return f"({inner} {'*' if kind == 'product' else kind} {other})"


def mask(draft: Draft, shape: Shape, depth: int) -> str:
    """Some of it is likely to be true, and some false."""
    if (known := draft.visible(BOOL, shape)) and draft.chance(0.3):
        return draft.random.choice(known).name
    if depth > 0 and draft.chance(0.2):
        operator = draft.weighted({"&": 4, "|": 2, "^": 1})
        return f"({mask(draft, shape, depth - 1)} {operator} {loose_mask(draft, shape, depth - 1)})"
    if draft.likes("loaded masks", 0.15):
        return f"(tl.load({draft.buffer('src', 'int32')} + {cells(draft, shape)[0]}) > 0)"
    left = index(draft, shape, depth)
    relation = draft.pick({"<": 6, "<=": 1, ">": 1, ">=": 2, "==": 0.5, "!=": 0.5})
    if not shape or relation in ("==", "!="):
        left = f"{left} % {draft.random.randint(2, 4)}" if draft.chance(0.6) else left
        right = str(draft.random.randint(0, 2))
    elif draft.chance(0.25):
        right = _operand(draft, shape, depth)
    else:
        bound = draft.random.randint(0, max(dim.size for dim in shape))
        right = draft.number(bound // 16 * 16 if bound > 16 and draft.chance(0.6) else bound, 0.7)
    sides = (right, left) if draft.chance(0.15) else (left, right)
    return f"({'~' * draft.chance(0.05)}({sides[0]} {relation} {sides[1]}))"


def loose_mask(draft: Draft, shape: Shape, depth: int) -> str:
    """It broadcasts to the shape."""
    kind = draft.weighted({"scalar": 1, "part": 6 * (len(shape) > 1), "whole": 4})
    if kind == "part":
        axis = draft.random.randrange(len(shape))
        return expanded(mask(draft, shape[axis : axis + 1], depth), [axis], len(shape))
    return mask(draft, shape * (kind == "whole"), depth)


def cells(draft: Draft, shape: Shape) -> tuple[str, int]:
    """Distinct offsets, and a number that they are all below."""
    order = list(range(len(shape)))
    if draft.likes("column major", 0.3):
        draft.random.shuffle(order)
    stride = TWO if draft.likes("strided", 0.05) else ONE
    terms = {}
    for axis in reversed(order):
        terms[axis] = lanes(shape, axis) + ("" if stride == ONE else f" * ({stride.text})")
        stride = product((stride, shape[axis]))
        if axis != order[0] and draft.likes("padded rows", 0.2):
            size = stride.size + draft.random.choice([0, 1, 2, 4, 16])
            stride = Dim(draft.number(size, 0.6), size)
    return f"({' + '.join(terms[axis] for axis in sorted(terms)) or 0})", stride.size


def moving_offset(draft: Draft, shape: Shape) -> str:
    """What each program and each trip of the loops adds to an address."""
    step = product(shape).text if elements(shape) < 4096 else "256"
    terms = [f"{each.text} * ({step})" for each in draft.counters if draft.chance(0.85)]
    if draft.programs > 1 and draft.chance(0.6):
        terms.append(f"tl.program_id(0) * {draft.random.choice([16, 64, 3])}")
    if draft.likes("multiple_of", 0.05):
        factor = draft.random.choice([2, 4, 16])
        loaded = f"tl.load({draft.buffer('table', 'int32', 0, 15)}) * {draft.number(3 * factor, 1)}"
        terms.append(f"tl.multiple_of({loaded}, {factor})")
    if draft.chance(0.3):
        terms.append(draft.number(draft.random.choice([16, 32, 64, 64, 1, 2, 4, 7]), 0.4))
    return "".join(f" + {each}" for each in terms)
