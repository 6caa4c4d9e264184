"""Takes a compilation out of a launch, so that a worker can do it."""

import contextlib
import contextvars
import dataclasses
import functools
import os
import sys
import types
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import triton

from .._keys.digest import digest_text
from .._model.job import Job, Request
from .._model.snapshot import setting
from .._pipeline import observers
from . import identity, versions
from .accesses import accesses
from .drivers import made_driver

#: While an order is being taken, it says of a `@triton.jit` function whether it is the one.
_is_wanted: contextvars.ContextVar[Callable[[Any], bool] | None] = contextvars.ContextVar(
    "taking orders", default=None
)


def first_line(function: Any) -> tuple[str, int]:
    code = getattr(getattr(function, "fn", None), "__code__", None)
    return (code.co_filename, code.co_firstlineno) if code else ("<unknown>", 0)


class Order:
    """One compilation that has been asked for."""

    def __init__(
        self,
        source: Any,
        target: Any,
        options: Mapping[str, Any] | None,
        request: Request,
        compile: Callable[[], Any],
    ) -> None:
        self._source, self._options, self._request = source, dict(options or {}), request
        self._present_target = present_target()
        self._target = target or triton.runtime.driver.active.get_current_target()
        self._compile = compile
        #: The function's name with its module's, and the file and line where it starts.
        self.name = f"{source.fn.fn.__module__}.{source.fn.fn.__qualname__}"
        self.line = first_line(source.fn)

    @functools.cached_property
    def parts(self) -> dict[str, str]:
        """What the result depends on, such as "the argument n", each with a description."""
        snapshot = self._request.snapshot
        parts = identity.of_compilation(self._source, self._target, self._options, snapshot)
        if snapshot.launch_facts:
            job = Job(self._request, self._source)
            job.facts = versions.earlier_facts(job, self._target, self._options)
            parts["the launch facts"] = digest_text(job.key)[:16]
        return parts

    @functools.cached_property
    def key(self) -> str:
        """Equal for orders that give the same kernel, in any process."""
        return digest_text(repr((self._source.hash(), sorted(self.parts.items()))))

    def build_launcher(self) -> None:
        """Before 3.7, Triton runs a C compiler for each signature. This gets that done early."""
        if self._target.backend in ("cuda", "hip") and "tensordesc" not in str(self.parts):
            # It reads the kernel's metadata only afterwards. A real launch repeats any error.
            with contextlib.suppress(Exception):
                triton.runtime.driver.active.launcher_cls(self._source, types.SimpleNamespace())


class NeedsDevice(BaseException):
    """Not an `Exception`, which a kernel's own Python might catch, and then compile otherwise."""


def _refuse_device() -> None:
    raise NeedsDevice


def present_target() -> Any:
    """That of the active driver, or None if there is none yet."""
    return made_driver() and made_driver().get_current_target()


def leave_the_program(target: Any) -> None:
    """In a copy of the process, which must not use its GPU or its watches.

    `target` is what `present_target` gave before the copy was made.
    """
    os.environ.pop("GRAFT_REMARKS", None)
    observers.on_kernel.clear()
    if target:
        made_driver().get_current_target = lambda: target
    if cuda := sys.modules.get("torch.cuda"):
        vars(cuda)["_lazy_init"] = _refuse_device


def compile_in_worker(order: Order) -> Any:
    """The kernel, or None if its Python asks the GPU something, which a worker cannot."""
    leave_the_program(order._present_target)
    try:
        return order._compile()
    except NeedsDevice:
        return None


def fulfil(order: Order) -> dict[str, Any] | None:
    """Runs in a worker. The program then finds the kernel in the cache, with its remarks."""
    compiled: list[Order] = []
    observers.on_miss[:] = [compiled.append]
    if (kernel := compile_in_worker(order)) is None:
        return None
    found = dataclasses.asdict(accesses(kernel))
    names = {how: sorted(found[how]) for how in ("read", "written")}
    return {"is_new": bool(compiled), **found, **names}


class _Taken(BaseException):
    """Not an `Exception`, since wrappers of a kernel may catch those."""


def _may_be_elsewhere() -> bool:
    """A watch must see each step. A program that always compiles would repeat a worker's work."""
    if knobs := getattr(triton, "knobs", None):
        return not observers.on_step and not knobs.compilation.always_compile
    return not observers.on_step and os.environ.get("TRITON_ALWAYS_COMPILE") != "1"


def offer(make: Callable[[], Order]) -> None:
    """`triton.compile` calls this first. It returns only if the compilation is to go on here."""
    is_wanted = _is_wanted.get()
    if is_wanted and _may_be_elsewhere() and is_wanted((order := make())._source.fn):
        raise _Taken(order)


@contextlib.contextmanager
def synchronously() -> Iterator[None]:
    """Under Triton's `AsyncCompileMode`, a launch would leave its compilation to a thread."""
    mode = getattr(getattr(triton.runtime, "_async_compile", None), "active_mode", None)
    with setting(mode, None) if mode else contextlib.nullcontext():
        yield


def order_of(warm_up: Callable[[], object], kernel: Any = None) -> Order | None:
    """Calls `warm_up`, and stops it at its first compilation. None if it needs none.

    With `kernel`, a `@triton.jit` function, the compilations of other functions go on as usual.
    """
    try:
        with synchronously(), setting(_is_wanted, lambda it: kernel is None or it is kernel):
            warm_up()
    except _Taken as taken:
        order: Order = taken.args[0]
        return order
    return None
