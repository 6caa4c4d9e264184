"""What `ASTSource` was told about a kernel's arguments, before that became a dict."""

import hashlib
from collections.abc import Iterable
from typing import Any

__all__ = ["AttrsDescriptor", "instance_descriptor"]

_DIVISIBILITY, _EQUAL_TO = "tt.divisibility", "tt.equal_to"


class AttrsDescriptor:
    """The positions of the arguments that are multiples of 16, and of those that are 1.

    It takes those positions as up to Triton 3.1, or parameters and their values as in 3.2.
    """

    def __init__(
        self,
        divisible_by_16: Iterable[Any] | None = None,
        equal_to_1: Iterable[Any] | None = None,
        ids_of_folded_args: Any = None,
        divisible_by_8: Any = None,
        *,
        params: Any = None,
        values: Any = None,
    ) -> None:
        multiples, ones = list(divisible_by_16 or ()), list(equal_to_1 or ())
        if multiples and hasattr(multiples[0], "do_not_specialize"):
            params, values = multiples, ones
        if params is not None:
            free = [(it, value) for it, value in zip(params, values) if not it.do_not_specialize]
            ones = [it.num for it, value in free if type(value) is int and value == 1]
            multiples = [
                it.num
                for it, value in free
                if _is_multiple(value) and not it.do_not_specialize_on_alignment
            ]
        self.divisible_by_16, self.equal_to_1 = tuple(multiples), tuple(ones)
        self.property_values = {_DIVISIBILITY: 16, _EQUAL_TO: 1}

    @property
    def divisibility_16(self) -> tuple[int, ...]:
        return self.divisible_by_16

    @property
    def arg_properties(self) -> dict[str, tuple[int, ...]]:
        return {_DIVISIBILITY: self.divisible_by_16, _EQUAL_TO: self.equal_to_1}

    def get_constants(self) -> dict[int, int]:
        return dict.fromkeys(self.equal_to_1, 1)

    def to_dict(self) -> dict[str, Any]:
        return {"arg_properties": self.arg_properties, "cls": type(self).__name__}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "AttrsDescriptor":
        if (properties := data.get("arg_properties")) is not None:
            return cls(properties.get(_DIVISIBILITY), properties.get(_EQUAL_TO))
        return cls(data.get("divisible_by_16"), data.get("equal_to_1"))

    @classmethod
    def from_hints(cls, hints: dict[int, int]) -> "AttrsDescriptor":
        return cls(*([at for at, hint in hints.items() if hint == it] for it in (16, 1)))

    def hash(self) -> str:
        return hashlib.sha256(repr(self).encode()).hexdigest()

    def __repr__(self) -> str:
        """Inductor writes this into the source of its kernels."""
        return f"AttrsDescriptor.from_dict({self.to_dict()!r})"


def _is_multiple(value: Any) -> bool:
    number = value.data_ptr() if hasattr(value, "data_ptr") else value
    return type(number) is int and number % 16 == 0


instance_descriptor = AttrsDescriptor
