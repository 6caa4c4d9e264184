"""Options that an extension adds to those that a launch may give."""

import dataclasses
import json
from collections.abc import Callable
from typing import Any

from .._errors import GraftError


@dataclasses.dataclass(frozen=True, eq=False)
class LaunchOption:
    """Made by `Extension.add_launch_option`."""

    name: str
    check: Callable[[Any], Any]

    def normalized(self, given: Any) -> Any:
        """The value to compile with. None stands for an option that is not given."""
        value = None if given is None else self.check(given)
        try:
            # It goes into keys and into the kernel's metadata.
            hash(value), json.dumps(value)
        except (TypeError, ValueError):
            raise GraftError(
                f"the check of the launch option {self.name!r} returned {value!r}; it must return "
                "None, a number, a bool, a string or a tuple of them"
            ) from None
        return value
