"""Writes a kernel's counts as formulas in its own argument names."""

import functools
from collections.abc import Sequence
from typing import Any

from ._model import KINDS, UNTRACED, flatten, model_of

_INFIX = {"add": ("+", 6), "mul": ("*", 7), "floordiv": ("//", 7), "and": ("&", 4), "or": ("|", 2)}
_INFIX |= {"xor": ("^", 3), "shl": ("<<", 5), "shr": (">>", 5)}
_INFIX |= {"eq": ("==", 1), "lt": ("<", 1), "le": ("<=", 1)}
_ATOM = 9
_MAX_LENGTH = 2000


class _Printer:
    def __init__(self, nodes: Sequence[Any], names: Sequence[str]) -> None:
        self._nodes, self._names = nodes, names
        self._print = functools.cache(self._print_node)

    def text(self, node: int, binding: int = 0) -> str:
        text, strength = self._print(node)
        if len(text) > _MAX_LENGTH:
            return "..."
        return f"({text})" if strength < binding else text

    def product(self, node: int, weight: int) -> str:
        factors, pending = [], [node]
        while pending:
            op, payload, *operands = self._nodes[each := pending.pop()]
            if op == "mul":
                pending += reversed(operands)
            elif op == "const":
                weight *= int(payload)
            else:
                factors.append(self.text(each, _ATOM - 1))
        return "*".join([str(weight)] * (weight != 1 or not factors) + factors)

    def _print_node(self, node: int) -> tuple[str, int]:
        op, payload, *operands = self._nodes[node]
        if op in ("const", "var"):
            return payload, _ATOM
        if op in ("arg", "grid"):
            return self._names[int(payload)] if op == "arg" else f"grid[{payload}]", _ATOM
        if op == "wrap":  # Left out for the reader's sake; evaluation applies it.
            return self._print(operands[0])
        if op == "sum":
            variable, extent, body = map(self.text, operands)
            return f"sum({body} for {variable} in range({extent}))", _ATOM
        if op == "mul":
            return self.product(node, 1).replace("-1*", "-"), _INFIX[op][1]
        if op not in _INFIX:
            return f"{op}({', '.join(map(self.text, operands))})", _ATOM
        symbol, strength = _INFIX[op]
        left = self.text(operands[0], strength + (strength == 1))
        right = self.text(operands[1], strength + (op != "add"))
        return f"{left} {symbol} {right}".replace("+ -", "- "), strength


def formulas(kernel: Any) -> dict[str, Any]:
    """A compiled kernel's `dot_flops` and `flops`, and `bytes_loaded` and `_stored` by pointer.

    A term that depends on data is written `at_most(...)`, or `unknown` if it has no limit.
    """
    model, names = model_of(kernel), [name for name, _ in flatten(kernel.src)]
    printer = _Printer(model["nodes"], names)
    weights: dict[tuple[str, str | None], dict[tuple[int | None, bool], int]] = {}
    for site in model["sites"]:
        pointer = names[site["pointer"]] if "pointer" in site else UNTRACED
        terms = weights.setdefault((site["kind"], pointer if "bytes" in site["kind"] else None), {})
        term = site.get("count"), site.get("exact", False)
        terms[term] = terms.get(term, 0) + site["weight"]

    def write(node: int | None, exact: bool, weight: int) -> str:
        if node is None:
            return "unknown"
        return (
            printer.product(node, weight) if exact else f"at_most({printer.product(node, weight)})"
        )

    result: dict[str, Any] = {kind: {} if "bytes" in kind else "0" for kind in KINDS}
    for (kind, name), terms in weights.items():
        text = " + ".join(write(*term, weight) for term, weight in terms.items())
        (result if name is None else result[kind])[name or kind] = text
    return result
