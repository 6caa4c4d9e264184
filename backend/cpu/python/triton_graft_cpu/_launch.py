"""The slow paths of a launch: uncommon arguments, and the wording of errors."""

import functools
import weakref
from collections.abc import Iterator, Sequence
from types import TracebackType
from typing import Any, NoReturn

import triton_graft
from triton_graft.backend import Parameter

from . import _tensors
from ._errors import (
    DeadlockError,
    DeviceAssertionError,
    KernelError,
    OutOfBoundsError,
    RaceError,
)
from ._position import Position, RawPosition, describe_all
from ._reports import Reporter

# The codes of runtime/Arguments.h. A kernel read from an IR file spells floats "f32".
_CODES = {
    "constexpr": "-",
    **dict.fromkeys(("i1", "u1"), "b"),
    **{f"{sign}{bits}": "i" for sign in "iu" for bits in (8, 16, 32, 64)},
    **dict.fromkeys(("fp16", "f16"), "e"),
    "bf16": "g",
    **dict.fromkeys(("fp32", "f32"), "f"),
    **dict.fromkeys(("fp64", "f64"), "d"),
}
# In the order of `Error` in graft/cpu/Native.h.
_NATIVE_ERRORS = KernelError, OutOfBoundsError, RaceError, DeadlockError
#: PyTorch's devices whose memory is the host's. A pretended GPU adds its own.
HOST_DEVICES = {"cpu"}
_ProgramId = tuple[int, int, int]


def code_of(kernel: str, name: str, type: str) -> str:
    """For a pointer, a scalar or a constant."""
    if type.startswith("*"):
        return "p"
    if type not in _CODES:
        raise triton_graft.GraftError(
            f"{kernel}: the CPU back end cannot pass argument '{name}', of type {type}"
        )
    return _CODES[type]


def _slot_names(parameters: Sequence[Parameter]) -> Iterator[str]:
    for parameter in parameters:
        if parameter.type == "tuple":
            yield from _slot_names(parameter.items)
        elif parameter.type != "constexpr":
            yield from [parameter.name] * (1 + 2 * parameter.descriptor_rank)


def _is_read_only(value: Any) -> bool:
    # Core gives Triton's autotuner a stand-in, with the array as an attribute.
    flags = getattr(getattr(value, "array", value), "flags", None)
    return not getattr(flags, "writeable", True)


class Host:
    """What the native launcher of one kernel calls back."""

    def __init__(self, metadata: Any, parameters: Sequence[Parameter], source: Any) -> None:
        self._metadata = metadata
        # The collector cannot see through the launcher, so this must close no cycle.
        self._source = weakref.ref(source) if source else lambda: None
        self._kernel = metadata.name
        self._parameters = parameters
        self._scratch_bytes = metadata.scratch_bytes
        self._writes: dict[int, str] = dict(metadata.cpu_writes)
        self.layout = "".join(map(self._code, parameters))

    def _code(self, parameter: Parameter) -> str:
        if parameter.type == "tuple":
            return f"({''.join(map(self._code, parameter.items))})"
        if parameter.type.startswith("tensordesc<"):
            return str(parameter.descriptor_rank)
        return code_of(self._kernel, parameter.name, parameter.type)

    def address_for(self, slot: int, value: Any) -> int:
        """The address in a pointer argument that is neither a writable array nor a CPU tensor."""
        if slot in self._writes and _is_read_only(_tensors.unwrap(value)):
            raise ValueError(
                f"the array is read-only, but {self._writes[slot]} can write to it; pass a copy"
            )
        return self._address_of(value)

    def _address_of(self, value: Any) -> int:
        value = _tensors.unwrap(value)
        if value is None or isinstance(value, int):
            return value or 0
        device = getattr(value, "device", "cpu")
        if getattr(device, "type", device) not in HOST_DEVICES:
            raise ValueError(
                f"the tensor is on {device}, but the CPU back end is active. Move it with .cpu(), "
                'or launch inside `with triton_graft.disabled("cpu"):`'
            )
        return _tensors.start_of(value)

    reach_of = staticmethod(_tensors.reach_of)

    def find_tensor(self, address: int, begin: int, end: int, memo: set[int]) -> _tensors.Span:
        found = _tensors.find(address, (begin, end), memo)
        return found[0] if found else (0, 0)

    @functools.cached_property
    def _reporter(self) -> Reporter:
        return Reporter(self._metadata, self._source, list(_slot_names(self._parameters)))

    def report(self, findings: list[Any], grid: _ProgramId, tensors: dict[int, Any]) -> None:
        self._reporter.report(findings, grid, tensors)

    def raise_bad_argument(self, index: int, error: Exception) -> NoReturn:
        if not isinstance(error, (TypeError, ValueError, AttributeError, LookupError)):
            raise error
        kind = ValueError if isinstance(error, ValueError) else TypeError
        raise kind(f"{self._kernel}: argument '{self._parameters[index].name}': {error}") from None

    def raise_bad_count(self, count: int) -> NoReturn:
        names = ", ".join(parameter.name for parameter in self._parameters)
        raise TypeError(
            f"{self._kernel} takes {len(self._parameters)} arguments ({names}), not {count}"
        )

    def raise_fault(
        self, kind: str, where: str, message: str, error: int, program: _ProgramId
    ) -> NoReturn:
        if kind == "memory":
            raise MemoryError(
                f"{self._kernel} needs {self._scratch_bytes} bytes of scratch memory for each "
                "thread; use smaller blocks"
            )
        prefix = f"{where}: in {self._kernel}, program {program}"
        if kind == "native":
            raise _NATIVE_ERRORS[error](f"{prefix}: {message}")
        raise DeviceAssertionError(f"{prefix}: device assertion failed: {message}")

    def describe_running(self, positions: Sequence[RawPosition]) -> str:
        return f"{self._kernel} is running{describe_all(positions)}"

    def annotate_interruption(
        self, error: BaseException, traceback: TracebackType | None, stops: list[RawPosition]
    ) -> TracebackType | None:
        """Notes on a signal handler's `error` where the kernel was. Gives a longer traceback."""
        places = describe_all(stops) or " between two programs"
        note = f"{self._kernel} was stopped, and its outputs are incomplete. It was{places}"
        vars(error).setdefault("__notes__", []).append(note)
        return Position.parse(min(stops)).traceback(self._kernel, traceback) if stops else traceback
