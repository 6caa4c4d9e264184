"""Launch and cache hooks that are assigned to `CompiledKernel` and `JITFunction`.

An assignment to a class cannot be intercepted, so each launch looks for one. A standing
forwarder in `knobs` would be simpler, but Inductor takes a slower path when it sees a hook.
"""

from collections.abc import Callable
from typing import Any

import triton
from triton.compiler import CompiledKernel
from triton.runtime.jit import JITFunction

from triton_graft.dispatch import passes_through

from .. import _catalog, _report, _restore


class _Hook:
    def __init__(self, what: str) -> None:
        owner, _, self.name = what.partition(".")
        self.owner = CompiledKernel if owner == "CompiledKernel" else JITFunction
        self.knob = _catalog.HOOKS[what]
        self.unset = _restore.Attribute(what, _catalog.hook_break(what), self._read)
        self.members = vars(self.owner)
        self.seen: Any = self.unset
        self.detach: Callable[[], None] = lambda: None

    def _read(self, instance: Any) -> Any:
        current = getattr(triton.knobs.runtime, self.knob)
        return current if getattr(current, "calls", True) else None

    def forward(self) -> None:
        self.detach()
        self.detach = lambda: None
        knobs, hook = triton.knobs.runtime, self.members.get(self.name)
        current, self.seen = getattr(knobs, self.knob), hook
        if hook is None or hook is current or hook is self.unset:
            return
        _report.warn(self.unset.what, self.unset.change)
        if hasattr(current, "calls"):
            current.add(hook)
            self.detach = lambda: current.remove(hook)
        else:
            setattr(knobs, self.knob, hook)
            self.detach = lambda: setattr(knobs, self.knob, current)


def install(patch: Any) -> None:
    if not hasattr(triton, "knobs"):
        return
    hooks = [_Hook(what) for what in _catalog.HOOKS]
    watched = [(hook.owner, hook.name) for hook in hooks]

    def forward_new_hooks() -> list[tuple[Any, str]]:
        for hook in hooks:
            if hook.members.get(hook.name) is not hook.seen:
                hook.forward()
        return watched

    def launch(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        forward_new_hooks()
        return original(*args, **kwargs)

    def detach() -> None:
        for hook in hooks:
            hook.detach()

    for hook in hooks:
        if hook.name not in hook.members:  # It may have been assigned before this import.
            patch.attribute(hook.owner, hook.name, hook.unset)
    patch.on_undo(detach)
    patch.wrap(JITFunction, "run", passes_through(launch, forward_new_hooks))
    patch.wrap(JITFunction, "preload", launch)
    patch.wrap(CompiledKernel, "__getitem__", launch)
