"""Evaluates the pass's formulas. Sums that have no closed form are enumerated with NumPy."""

import functools
import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

#: Arrays of this many elements stay in the cache.
_CHUNK = 1 << 15
#: Past this many enumerated points a launch gets a bound instead.
MAX_POINTS = 1 << 28

Interval = tuple[int, int]


class TooMuchWork(Exception):
    pass


def _divide(a: Any, b: Any) -> Any:
    """Toward zero. A division by zero is undefined in a kernel, so any result will do."""
    return np.abs(a) // np.maximum(np.abs(b), 1) * np.sign(a) * np.sign(b)


def _series(first: Any, slope: Any, count: Any, height: Any) -> Any:
    """The sum of `clamp(first + slope * t, height)` for `t` in `range(count)`."""
    first = np.where(slope < 0, first + slope * (count - 1), first)
    step = np.maximum(np.abs(slope), 1)
    rising = np.clip(-(first // step), 0, count)
    full = np.clip(-((first - height) // step), 0, count)
    between = full - rising
    sloped = between * (first + step * rising) + between * (between - 1) // 2 * step
    return np.where(slope == 0, np.clip(first, 0, height) * count, sloped + (count - full) * height)


def _wrap(value: Any, width: int) -> Any:
    return value if width == 64 else (value << 64 - width) >> 64 - width


OPS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shl": np.left_shift,
    "shr": np.right_shift,
    "floordiv": operator.floordiv,
    "div": _divide,
    "rem": lambda a, b: a - _divide(a, b) * b,
    "abs": np.abs,
    "min": np.minimum,
    "max": np.maximum,
    "eq": lambda a, b: np.equal(a, b).astype(np.int64),
    "lt": lambda a, b: np.less(a, b).astype(np.int64),
    "le": lambda a, b: np.less_equal(a, b).astype(np.int64),
    "where": np.where,
    "clamp": lambda value, height: np.minimum(np.maximum(value, 0), height),
    "trips": lambda span, step: np.maximum(-(-span // np.maximum(step, 1)), 0),
    "series": _series,
    "wrap": _wrap,
    "unsigned": lambda value, width: value if width == 64 else value & (1 << int(width)) - 1,
}
_MONOTONIC = {"add", "mul", "min", "max", "floordiv", "clamp", "trips", "lt", "le"}
_ANYTHING = (-(1 << 63), (1 << 63) - 1)


class Evaluator:
    def __init__(self, nodes: Sequence[Any], arguments: Sequence[Any], grid: Sequence[int]) -> None:
        self._nodes, self._arguments, self._grid = nodes, arguments, grid
        self._points = 0
        self._top: dict[int, Any] = {}
        self.interval = functools.cache(self._interval)
        self._variables = functools.cache(self._find_variables)

    def fits(self, node: int, width: int) -> bool:
        low, high = self.interval(node)
        return low >= -(1 << width - 1) and high < 1 << width - 1

    def total(self, node: int) -> int:
        op, _, *operands = self._nodes[node]
        if op == "mul":  # In Python's integers, which do not overflow.
            return self.total(operands[0]) * self.total(operands[1])
        with np.errstate(over="ignore"):
            return int(self._value(node, [(-1, self._top)]))

    def _leaf(self, op: str, payload: str) -> int:
        if op == "const":
            return int(payload)
        value = int((self._grid if op == "grid" else self._arguments)[int(payload)])
        return value - (value >> 63 == 1) * (1 << 64)

    def _interval(self, node: int) -> Interval:
        """Holds every value that the node takes in the launch."""
        op, payload, *operands = self._nodes[node]
        if not operands:
            return (self._leaf(op, payload),) * 2
        ranges: list[Interval] = [self.interval(each) for each in operands]
        (low, high), last = ranges[0], ranges[-1]
        if op == "var":
            return 0, max(high - 1, 0)
        if op in ("wrap", "unsigned"):
            least = -(1 << last[0] - 1) * (op == "wrap")
            most = least + (1 << last[0]) - 1
            return (low, high) if least <= low and high <= most else (least, most)
        if op == "eq":
            return 0, 1
        if op == "where":
            return min(ranges[1][0], last[0]), max(ranges[1][1], last[1])
        if op in ("rem", "and") and low >= 0 and last[0] >= 0:
            return 0, max(min(high, last[1] - (op == "rem")), 0)
        if op in ("div", "shr") and low >= 0 and last[0] >= 0:
            return (low // max(last[1], 1), high // max(last[0], 1)) if op == "div" else (0, high)
        if op in ("div", "rem", "abs"):
            return -max(-low, high), max(-low, high)
        if op in ("add", "mul"):
            corners = [OPS[op](*corner) for corner in itertools.product(*ranges)]
        elif op in _MONOTONIC and all(abs(end) < 1 << 62 for each in ranges for end in each):
            corners = [int(OPS[op](*corner)) for corner in itertools.product(*ranges)]
        else:
            return _ANYTHING
        return min(corners), max(corners)

    def _find_variables(self, node: int) -> frozenset[int]:
        op, _, *operands = self._nodes[node]
        if op == "var":
            return frozenset([node])
        found = frozenset().union(*map(self._variables, operands))
        return found - {operands[0]} if op == "sum" else found

    def _value(self, node: int, scopes: list[tuple[int, dict[int, Any]]]) -> Any:
        """Each scope is a variable, with the values that no inner variable changes."""
        variables = self._variables(node)
        depth = max(i for i, (each, _) in enumerate(scopes) if i == 0 or each in variables)
        known = scopes[depth][1]
        if node not in known:
            known[node] = self._compute(node, scopes[: depth + 1])
        return known[node]

    def _compute(self, node: int, scopes: list[tuple[int, dict[int, Any]]]) -> Any:
        op, _, *operands = self._nodes[node]
        low, high = self.interval(node)
        if low == high and abs(low) < 1 << 63 or not operands:
            return np.int64(low)
        if op == "sum":
            return self._sum(operands[0], operands[1], operands[2], scopes)
        values = [self._value(each, scopes) for each in operands]
        if op in ("wrap", "unsigned") and (low, high) == self.interval(operands[0]):
            return values[0]
        if op in ("div", "rem") and min(self.interval(each)[0] for each in operands) >= 0:
            quotient = values[0] // np.maximum(values[1], 1)
            return quotient if op == "div" else values[0] - quotient * values[1]
        return OPS[op](*values)

    def _sum(self, variable: int, extent: int, body: int, scopes: list[Any]) -> Any:
        """Each variable gets an axis, ahead of those of the outer variables."""
        counts = self._value(extent, scopes)
        used = self._variables(body) | self._variables(extent)
        outer = np.broadcast(0, *(known[each] for each, known in scopes[1:] if each in used))
        longest = int(np.max(counts))
        self._points += longest * outer.size
        if self._points > MAX_POINTS:
            raise TooMuchWork
        total, step = np.int64(0), max(_CHUNK // outer.size, 1)
        rank = max([np.ndim(known[each]) for each, known in scopes[1:]], default=0)
        for start in range(0, longest, step):
            values = np.arange(start, min(start + step, longest)).reshape(-1, *[1] * rank)
            terms = self._value(body, [*scopes, (variable, {variable: values})])
            if np.ndim(counts) or np.ndim(terms) <= rank:
                terms = terms * (values < counts)
            total = total + terms.sum(0)
        return total
