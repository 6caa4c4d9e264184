"""Core's own patches to Triton. They do nothing while no extension is on."""

import collections
import functools
import gc
import weakref
from typing import Any

from triton.backends import backends
from triton.compiler import ASTSource, CompiledKernel
from triton.runtime.jit import JITFunction

from . import _inductor, _state
from ._diagnostics import show_stored
from ._pipeline import current_source, extend_stages

_KNOWN_BACKENDS = ("nvidia", "amd")
_REMEMBERED_STATES = 8

_kernels: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
#: For each earlier state of the extensions, the kernels' caches as they were in it.
_parked: collections.OrderedDict[Any, list[tuple[Any, Any]]] = collections.OrderedDict()
_current_state: tuple[str, ...] = ("",)


def _patch_backend(compiler: Any) -> None:
    stock_stages, stock_hash = compiler.add_stages, compiler.hash

    @functools.wraps(stock_stages)
    def add_stages(self: Any, stages: dict[str, Any], options: Any, *language: Any) -> None:
        stock_stages(self, stages, options, *language)
        is_gluon = any(getattr(each, "name", None) == "GLUON" for each in language)
        extend_stages(stages, self.target, options, is_gluon)

    @functools.wraps(stock_hash)
    def hash_with_extensions(self: Any) -> str:
        return str(stock_hash(self)) + _state.cache_key()

    compiler.add_stages, compiler.hash = add_stages, hash_with_extensions


def _after_init(cls: Any, action: Any) -> None:
    stock = cls.__init__

    @functools.wraps(stock)
    def init(self: Any, *args: Any, **kwargs: Any) -> None:
        stock(self, *args, **kwargs)
        action(self)

    cls.__init__ = init


def _remember_source() -> None:
    stock = ASTSource.parse_options

    @functools.wraps(stock)
    def parse_options(source: Any) -> Any:
        current_source.set(weakref.ref(source))
        return stock(source)

    ASTSource.parse_options = parse_options


def _track(kernel: Any) -> None:
    _kernels[id(kernel)] = kernel


@functools.cache
def install() -> None:
    for name in backends.keys() & set(_KNOWN_BACKENDS):
        _patch_backend(backends[name].compiler)
    # Here, so that a kernel from the cache warns as a new one does.
    _after_init(CompiledKernel, lambda kernel: show_stored(getattr(kernel.metadata, "graft", {})))
    _remember_source()
    _after_init(JITFunction, _track)
    for value in gc.get_objects():
        if issubclass(type(value), JITFunction):
            _track(value)
    _inductor.install()


def invalidate_kernels() -> None:
    """Swaps the in-memory caches, since checking a key would add to every launch."""
    global _current_state
    key = _state.cache_key()
    state = (key, *(each.name for each in _state.active if not each._in_cache_key))
    _inductor.update(key_changed=key != _current_state[0])
    if state == _current_state:
        return
    used = [kernel for kernel in _kernels.values() if getattr(kernel, "device_caches", None)]
    _parked[_current_state] = [(weakref.ref(each), dict(each.device_caches)) for each in used]
    for kernel in used:
        kernel.device_caches.clear()
    for reference, caches in _parked.pop(state, []):
        if (kernel := reference()) is not None:
            kernel.device_caches.update(caches)
    while len(_parked) > _REMEMBERED_STATES:
        _parked.popitem(last=False)
    _current_state = state
