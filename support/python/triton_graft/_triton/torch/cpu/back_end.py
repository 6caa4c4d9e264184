"""What Inductor needs from a back end whose device is PyTorch's CPU."""

import abc
import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any


@dataclasses.dataclass(frozen=True)
class StoredKernel:
    """A kernel that generated C++ launches."""

    #: Triton's CompiledKernel.
    compiled: Any
    #: What a call passes, in order, with Triton's type of each. Some may be for the grid alone.
    parameters: Mapping[str, str]
    #: Statements of C++, and then the three sizes of the grid. They use the parameters' names.
    grid_setup: Sequence[str]
    grid: tuple[str, str, str]


class InductorTarget(abc.ABC):
    """A back end's side of `fit_inductor`."""

    @abc.abstractmethod
    def fingerprint(self) -> str:
        """Stands for the compiler, the processor and `embed`, in the keys of graphs."""

    @abc.abstractmethod
    def thread_count(self) -> int:
        """How many threads a launch may use."""

    @abc.abstractmethod
    def beats_mkl(self) -> bool:
        """Whether a kernel multiplies fp32 matrices faster than MKL, on this processor."""

    @abc.abstractmethod
    def stored_options(self) -> Mapping[str, Any]:
        """The launch options of a kernel that is compiled for `embed`."""

    @abc.abstractmethod
    def embed(self, kernels: Mapping[str, StoredKernel], loader: str, is_packaged: bool) -> str:
        """Returns C++ that defines a function for each kernel, named as in `kernels`.

        It also defines `loader`, which takes no arguments and throws if a kernel cannot run here.
        If `is_packaged`, the code must need nothing but the C and C++ libraries.
        """


#: The one whose patches were made last.
target: InductorTarget
