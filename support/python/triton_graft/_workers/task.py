"""What the program, the foreman and the workers tell each other."""

import dataclasses
from collections.abc import Callable
from typing import Any, Literal

from .._locks import Lock

#: "killed" is by the system, for want of memory. "unstarted" means that no process could be made.
#: Only the pool sees "stalled".
Status = Literal["done", "raised", "crashed", "hung", "killed", "unstarted", "stalled"]


@dataclasses.dataclass(frozen=True)
class Task:
    #: Returns something that JSON can hold.
    function: Callable[[], Any]
    #: Tasks that have the same lock, in any process, run one after another.
    lock: Lock | None = None


@dataclasses.dataclass(frozen=True)
class Outcome:
    """How a task ended."""

    status: Status
    #: What the function returned. If it raised, the names of the exception's class and its bases.
    value: Any = None
    #: Why there is no value.
    reason: str = ""
    seconds: float = 0.0
    #: What the task wrote to standard output and to standard error.
    output: str = ""
    errors: str = ""
    #: The class's name, the message, the file and the line of each warning.
    warnings: tuple[tuple[str, str, str, int], ...] = ()
