"""What a running kernel can raise."""

import triton_graft


class KernelError(triton_graft.GraftError):
    """A program failed. The launch stopped there, and its outputs are incomplete."""


class DeviceAssertionError(KernelError, AssertionError):
    """A `tl.device_assert` failed, or one of the overflow checks that `debug=True` adds."""


class OutOfBoundsError(KernelError):
    """An access fell outside its tensor, in checked mode, or outside an extension's buffer."""


class RaceError(KernelError):
    """Nothing orders two accesses to one address, such as different values from two programs."""


class UndefinedValueError(KernelError):
    """Checked mode: a value that is undefined on a GPU is used, or an assumption is false."""


class NonFiniteError(KernelError, FloatingPointError):
    """Checked mode, on request: the kernel stores a NaN or an infinity that it has made."""


class DeadlockError(KernelError):
    """The tasks or programs that an extension runs side by side all wait for each other."""


class OffsetWrapWarning(RuntimeWarning):
    """Checked mode: an offset is computed in 32 bits, and will wrap on a large tensor."""


class UndefinedValueWarning(RuntimeWarning):
    """Checked mode: a masked-off lane is used as a zero, or a hint that Triton drops is false."""


class RaceWarning(RuntimeWarning):
    """Checked mode: no barrier orders two accesses within one warp."""


class TargetError(triton_graft.GraftError):
    """A kernel would not compile for, or not launch on, a card of `--graft-target`."""


class GpuLimitWarning(RuntimeWarning):
    """Checked mode: a GPU would refuse this launch, for its grid, its warps or a small dot."""
