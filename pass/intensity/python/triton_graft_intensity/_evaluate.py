"""Evaluates the pass's formulas. Sums that have no closed form are enumerated with NumPy.

Formulas are over unlimited integers, and wrap only where they say so. A value is an int64 where
its interval shows that to be safe, and a Python integer elsewhere.
"""

import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

#: Arrays of this many elements stay in the cache.
_CHUNK = 1 << 15
#: Past this many enumerated points a launch gets a bound instead.
MAX_POINTS = 1 << 28
#: Below this, no step inside an op overflows an int64.
_NARROW = 1 << 62
#: What one op on a Python integer costs, in points.
_WIDE_COST = 8

Interval = tuple[int, int]


class Uncountable(Exception):
    """There are too many points, or the kernel's own arithmetic is undefined at one."""


def _divide(a: Any, b: Any) -> Any:
    """Toward zero. Any result will do for a zero divisor, since `Evaluator` refuses one."""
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
    half = 1 << width - 1
    return (value + half & 2 * half - 1) - half


def _shift(shift: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """`Evaluator` refuses any other amount."""
    return lambda value, amount: shift(value, np.clip(amount, 0, 63))


OPS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shl": _shift(operator.lshift),
    "shr": _shift(operator.rshift),
    "floordiv": operator.floordiv,
    "div": _divide,
    "rem": lambda a, b: a - _divide(a, b) * b,
    "abs": np.abs,
    "min": np.minimum,
    "max": np.maximum,
    "eq": lambda a, b: np.equal(a, b).astype(np.int64),
    "lt": lambda a, b: np.less(a, b).astype(np.int64),
    "le": lambda a, b: np.less_equal(a, b).astype(np.int64),
    "where": lambda flag, a, b: np.where(flag != 0, a, b),
    "clamp": lambda value, height: np.minimum(np.maximum(value, 0), height),
    "trips": lambda span, step: np.maximum(-(-span // np.maximum(step, 1)), 0),
    "series": _series,
    "wrap": _wrap,
    "unsigned": lambda value, width: value & (1 << width) - 1,
}
_MONOTONIC = {"add", "mul", "min", "max", "floordiv", "clamp", "trips", "lt", "le", "shl", "shr"}


def _is_narrow(*intervals: Interval) -> bool:
    return all(low > -_NARROW and high < _NARROW for low, high in intervals)


def _apply_wide(op: str, values: Iterable[Any]) -> Any:
    """With an axis more, since NumPy would choose a type of its own for a lone integer."""
    arrays = [np.asarray(each).astype(object)[..., None] for each in values]
    return OPS[op](*arrays).astype(object)[..., 0]


class Evaluator:
    def __init__(self, nodes: Sequence[Any], arguments: Sequence[Any], grid: Sequence[int]) -> None:
        self._nodes, self._arguments, self._grid = nodes, arguments, grid
        self._points = 0
        self._top: dict[int, Any] = {}
        self.interval = functools.cache(self._interval)
        self._variables = functools.cache(self._find_variables)
        self._hazards = functools.cache(self._find_hazards)
        self._is_safe = functools.cache(self._check_safe)

    def stays_between(self, node: int, least: int, most: int) -> bool:
        low, high = self.interval(node)
        return least <= low and high <= most

    def total(self, node: int) -> int:
        return int(self._value(node, [(-1, self._top)]))

    def _spend(self, points: int) -> None:
        self._points += points
        if self._points > MAX_POINTS:
            raise Uncountable

    def _interval(self, node: int) -> Interval:
        """Holds every value that the node takes in the launch."""
        op, payload, *operands = self._nodes[node]
        if not operands:
            given = {"grid": self._grid, "arg": self._arguments}
            return (int(payload if op == "const" else given[op][int(payload)]),) * 2
        ranges: list[Interval] = [self.interval(each) for each in operands]
        (low, high), last = ranges[0], ranges[-1]
        if op == "var":
            return 0, max(high - 1, 0)
        if op in ("sum", "series"):  # So many terms, none of them negative.
            return 0, max(ranges[-2][1], 0) * max(last[1], 0)
        if op in ("add", "mul"):
            corners = [OPS[op](*corner) for corner in itertools.product(*ranges)]
            return min(corners), max(corners)
        if op in ("wrap", "unsigned"):
            first, final = (OPS[op](end, last[0]) for end in (low, high))
            least = -(1 << last[0] - 1) * (op == "wrap")
            is_unbroken = final - first == high - low
            return (first, final) if is_unbroken else (least, least + (1 << last[0]) - 1)
        if op in _MONOTONIC or all(start == end for start, end in ranges):
            results = _apply_wide(op, np.array(list(itertools.product(*ranges)), object).T)
            return int(min(results)), int(max(results))
        if op == "eq":
            return 0, 1
        if op == "where":
            return min(ranges[1][0], last[0]), max(ranges[1][1], last[1])
        if op in ("rem", "and") and low >= 0 and last[0] >= 0:
            return 0, max(min(high, last[1] - (op == "rem")), 0)
        if op == "div" and low >= 0 and last[0] >= 0:
            return low // max(last[1], 1), high // max(last[0], 1)
        if op in ("div", "rem", "abs"):
            return -max(-low, high) * (op != "abs"), max(-low, high)
        # A bitwise op gives no more bits than its operands have.
        limit = 1 << max(end.bit_length() for each in ranges for end in each)
        return -limit * (min(low, last[0]) < 0), limit - 1

    def _find_variables(self, node: int) -> frozenset[int]:
        op, _, *operands = self._nodes[node]
        if op == "var":
            return frozenset([node])
        found = frozenset().union(*map(self._variables, operands))
        return found - {operands[0]} if op == "sum" else found

    def _find_hazards(self, node: int) -> list[tuple[int, float, float]]:
        """Each is a node, and a range that it may enter and in which this op is undefined."""
        op, _, *operands = self._nodes[node]
        hazards: list[tuple[int, float, float]] = []
        if op in ("div", "rem"):
            hazards = [(operands[1], 0, 0)]
        elif op in ("wrap", "unsigned") and self._nodes[operands[0]][0] in ("shl", "shr"):
            # A shift's width is in the wrap that always follows it.
            amount, width = self._nodes[operands[0]][-1], self.interval(operands[1])[0]
            hazards = [(amount, -math.inf, -1), (amount, width, math.inf)]
        return [
            (each, least, most)
            for each, least, most in hazards
            if least <= self.interval(each)[1] and self.interval(each)[0] <= most
        ]

    def _check_safe(self, node: int) -> bool:
        _, _, *operands = self._nodes[node]
        return not self._hazards(node) and all(map(self._is_safe, operands))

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
        kind = np.int64 if _is_narrow((low, high)) else object
        if low == high and self._is_safe(node):
            return np.array(low, kind)
        for each, least, most in self._hazards(node):
            value = self._value(each, scopes)
            if np.any((least <= value) & (value <= most)):
                raise Uncountable
        if op == "sum":
            return self._sum(operands[0], operands[1], operands[2], scopes, kind)
        values = [self._value(each, scopes) for each in operands]
        ranges = [self.interval(each) for each in operands]
        if op in ("wrap", "unsigned") and (low, high) == ranges[0]:
            return values[0]
        is_too_wide = op in ("wrap", "unsigned") and ranges[1][0] > 32
        if is_too_wide or not _is_narrow((low, high), *ranges):
            self._spend(_WIDE_COST * np.broadcast(0, *values).size)
            return _apply_wide(op, values).astype(kind)
        if op in ("div", "rem") and min(ranges)[0] >= 0:
            quotient = values[0] // np.maximum(values[1], 1)
            return quotient if op == "div" else values[0] - quotient * values[1]
        return OPS[op](*values)

    def _sum(self, variable: int, extent: int, body: int, scopes: list[Any], kind: Any) -> Any:
        """Each variable gets an axis, ahead of those of the outer variables."""
        counts = self._value(extent, scopes)
        used = self._variables(body) | self._variables(extent)
        outer = np.broadcast(0, *(known[each] for each, known in scopes[1:] if each in used))
        longest = int(np.max(counts))
        self._spend(longest * outer.size * (_WIDE_COST if kind is object else 1))
        total, step = np.zeros((), kind), max(_CHUNK // outer.size, 1)
        rank = max([np.ndim(known[each]) for each, known in scopes[1:]], default=0)
        for start in range(0, longest, step):
            values = np.arange(start, min(start + step, longest)).reshape(-1, *[1] * rank)
            terms = self._value(body, [*scopes, (variable, {variable: values})])
            # Terms that turn out not to vary have no such axis, or one of length 1.
            terms = np.broadcast_arrays(np.asarray(terms, kind), values)[0]
            if np.ndim(counts):
                terms = terms * (values < counts)
            total = np.asarray(total + terms.sum(0), kind)
        return total
