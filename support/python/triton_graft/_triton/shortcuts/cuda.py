"""What Triton's launcher for NVIDIA gives the driver for one kernel."""

import dataclasses
import inspect
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from triton.backends import backends

from . import guards
from .guards import Guard
from .methods import unknown_names

_MAP_BYTES = 128
#: Beyond this, a launch has an attribute that only some releases know.
_MOST_SHARED_BYTES = 228 * 1024
_KNOWN_NAMES = """
    GSAN_PER_DEVICE_STATE_STRIDE RuntimeError _allocation _allocator _profile_allocator _stream_sync
    active allocate_default_profile_scratch arg_annotations driver experimental get
    get_current_device get_device_rank get_global_state_pointer get_launch_state
    global_scratch_align global_scratch_size gsan gsan_enabled has_profile_allocator
    is_stream_capturing kernel_signature launch launch_cooperative_grid launch_pdl num_ctas
    profile_scratch_align profile_scratch_size runtime synchronize_launch_stream triton
    triton.experimental.gsan._allocator triton.experimental.gsan._stream_sync utils
"""


@dataclasses.dataclass(frozen=True)
class CudaLaunch:
    """A launch without clusters. The kernel's last parameters are null pointers."""

    function: int
    threads: int
    shared_bytes: int
    is_cooperative: bool
    is_dependent: bool
    #: The type of each argument that is not declared a constexpr, with tuples flattened.
    types: list[str]
    #: `encode(descriptor, place in types)` gives the address of its tensor map, an object that owns
    #: that, and the sizes and strides that follow it.
    encode: Callable[[Any, int], Sequence[Any]]
    guards: list[Guard]


def _flatten(kind: Any, value: Any) -> Iterator[str]:
    if not isinstance(value, tuple):
        yield kind if isinstance(kind, str) else "tuple"
        return
    for index, item in enumerate(value):
        yield from _flatten(kind[index] if isinstance(kind, tuple) else "tuple", item)


def _encoder(make: Any, metadata: dict[int, Any]) -> Callable[[Any, int], Sequence[Any]]:
    unused = [None] * (len(inspect.signature(make).parameters) - 2) if make else []

    def encode(descriptor: Any, place: int) -> Sequence[Any]:
        made = make(descriptor, metadata[place], *unused)
        if hasattr(made[0], "tma_desc_cpu_ptr"):
            return [made[0].tma_desc_cpu_ptr(), *made]
        # The map is the last member of Triton's object.
        return [id(made[0]) + type(made[0]).__basicsize__ - _MAP_BYTES, *made]

    return encode


def _obstacle(launcher: Any, metadata: Any, scope: dict[str, Any]) -> str:
    call = type(launcher).__call__
    if (
        type(launcher) is not scope["CudaLauncher"]
        or getattr(call, "__globals__", None) is not scope
    ):
        return "it has hidden arguments, or its launcher is not Triton's own"
    if names := unknown_names(call, _KNOWN_NAMES):
        return f"this Triton's launcher uses {', '.join(names)}"
    native = getattr(launcher.launch, "__module__", None)
    if not inspect.isbuiltin(launcher.launch) and not str(native).startswith("triton.backends."):
        return "something has replaced the function that its launcher calls"
    if metadata.num_ctas * math.prod(getattr(metadata, "cluster_dims", ())) != 1:
        return "it has clusters"
    if launcher.global_scratch_size or getattr(launcher, "profile_scratch_size", 0):
        return "it needs scratch memory"
    if getattr(launcher, "gsan_enabled", False) or metadata.shared > _MOST_SHARED_BYTES:
        return "it is sanitised, or has oversized shared memory"
    return ""


def describe(kernel: Any, launcher: Any, values: Sequence[Any]) -> CudaLaunch | str:
    """Or why only Triton's launcher can launch the kernel."""
    scope, metadata = backends["nvidia"].driver.__init__.__globals__, kernel.metadata
    if obstacle := _obstacle(launcher, metadata, scope):
        return obstacle
    types = [
        kind
        for parameter, value in zip(kernel.src.fn.params, values)
        if not parameter.is_constexpr
        for kind in _flatten(kernel.src.signature[parameter.name], value)
    ]
    places = [place for place, kind in enumerate(types) if kind.startswith("tensordesc")]
    described = getattr(metadata, "tensordesc_meta", None) or []
    if len(described) != len(places) or any(each.get("is_im2col") for each in described):
        return "its descriptors are not tiled tensor maps"
    return CudaLaunch(
        kernel.function,
        32 * kernel.packed_metadata[0],
        kernel.packed_metadata[2],
        bool(launcher.launch_cooperative_grid),
        bool(getattr(launcher, "launch_pdl", False)),
        types,
        _encoder(scope.get("make_tensordesc_arg"), dict(zip(places, described))),
        [guards.member(launcher, "launch"), guards.member(type(launcher), "__call__")],
    )
