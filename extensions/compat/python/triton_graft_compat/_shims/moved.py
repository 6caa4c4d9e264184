"""Host names that moved."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import triton
from triton.backends.compiler import BaseBackend
from triton.compiler import CompiledKernel
from triton.runtime import cache, jit

from .. import _catalog, _restore
from .stand_ins.host import get_cuda_stream


def _folder(name: str) -> Callable[[], str]:
    return lambda: str(triton.knobs.cache.get_triton_dir(name))


def _get_jit_fn_file_line(fn: Any) -> tuple[str, int]:
    while not isinstance(fn, jit.JITCallable):
        fn = fn.fn
    return fn.file_name, fn.def_file_line_number


def _create_specialize_impl(specialize_extra: Callable[..., Any]) -> Callable[..., Any]:
    class Backend(BaseBackend):
        supports_native_tensor_specialization = False
        get_int_specialization = staticmethod(lambda it, **how: specialize_extra(it, "int", **how))
        get_tensor_specialization = staticmethod(
            lambda it, **how: specialize_extra(it, "tensor", **how)
        )

    def specialize(
        arg: Any, is_const: bool = False, specialize_value: bool = True, align: bool = True
    ) -> Any:
        return jit.native_specialize_impl(Backend, arg, is_const, specialize_value, align)

    return specialize


def _kernels_by_device(kernel: Any) -> dict[Any, Any]:
    class Caches(defaultdict[Any, Any]):
        def __missing__(self, device: Any) -> Any:
            return kernel.device_caches[device][0]

        def clear(self) -> None:
            for kernels in self.values():
                kernels.clear()

    return Caches(None, {device: entry[0] for device, entry in kernel.device_caches.items()})


_CLUSTER_DIMS = _restore.Attribute(
    "metadata.cluster_dims", _catalog.CLUSTER_DIMS, lambda metadata: (metadata.num_ctas, 1, 1)
)


def _compiled_kernel(original: Callable[..., None], kernel: Any, *args: Any, **kwargs: Any) -> None:
    original(kernel, *args, **kwargs)
    if "cluster_dims" not in kernel.metadata._fields:
        type(kernel.metadata).cluster_dims = _CLUSTER_DIMS  # Each kernel has a class of its own.


def install(patch: Any) -> None:
    _restore.names(
        patch,
        cache.__name__,
        default_cache_dir=_folder("cache"),
        default_dump_dir=_folder("dump"),
        default_override_dir=_folder("override"),
        get_home_dir=lambda: triton.knobs.cache.home_dir,
    )
    _restore.names(patch, "triton.compiler.compiler", triton_key=vars(cache).get("triton_key"))
    _restore.names(
        patch,
        jit.__name__,
        get_cuda_stream=get_cuda_stream,
        get_jit_fn_file_line=_get_jit_fn_file_line,
        create_specialize_impl=_create_specialize_impl,
    )
    kernels = _restore.Attribute("kernel.cache", _catalog.KERNEL_CACHE, _kernels_by_device)
    patch.attribute(jit.JITFunction, "cache", kernels)
    patch.wrap(CompiledKernel, "__init__", _compiled_kernel)
