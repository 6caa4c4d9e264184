"""Options that some of a kernel's functions have for themselves."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from .._errors import GraftError
from .steps import check_choice


@dataclasses.dataclass(frozen=True)
class FunctionOptions:
    extension: str
    values: Mapping[str, int]

    def __post_init__(self) -> None:
        for name, value in self.values.items():
            # The others are read after the ttgir stage, or must hold for a whole kernel.
            check_choice("a function's option", name, ("num_stages", "num_warps"))
            if type(value) is not int or value < 0:
                raise GraftError(f"{name} is {value!r}; it must be a whole number")
        if (warps := self.values.get("num_warps", 1)).bit_count() != 1:
            raise GraftError(f"num_warps is {warps}; it must be a power of two")

    def changes_to(self, options: Any) -> tuple[tuple[str, int], ...]:
        """Those that differ from the kernel's."""
        return tuple(it for it in sorted(self.values.items()) if getattr(options, it[0]) != it[1])
