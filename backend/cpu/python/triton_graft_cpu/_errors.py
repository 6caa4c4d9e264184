"""What a running kernel can raise."""

import triton_graft


class KernelError(triton_graft.GraftError):
    """A program failed. The launch stopped there, and its outputs are incomplete."""


class DeviceAssertionError(KernelError, AssertionError):
    """A `tl.device_assert` failed, or one of the overflow checks that `debug=True` adds."""


class OutOfBoundsError(KernelError):
    """Checked mode: an access fell outside the tensor that its pointer came from."""


class RaceError(KernelError):
    """Checked mode: two programs wrote different values to one address, without atomics."""


class OffsetWrapWarning(RuntimeWarning):
    """Checked mode: an offset is computed in 32 bits, and will wrap on a large tensor."""
