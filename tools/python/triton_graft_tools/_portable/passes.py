"""Lists Triton's optimisation passes as they are scheduled, and leaves one out."""

from __future__ import annotations

import functools
from typing import Any, Callable  # noqa: UP035

_state: dict[str, Any] = {}


def _add(name: str, stock: Any, *args: Any, **kwargs: Any) -> None:
    _state["on_pass"](name)
    if name != _state["without"]:
        stock(*args, **kwargs)


def watch(on_pass: Callable[[str], object], without: str = "") -> None:
    """A pass is named as in `ttgpuir.pipeline`. A later call replaces this one."""
    from triton._C.libtriton import passes

    for group in () if _state else ("ttir", "ttgpuir"):
        module = getattr(passes, group)
        for name, stock in list(vars(module).items()):
            if name.startswith("add_"):
                setattr(module, name, functools.partial(_add, f"{group}.{name[4:]}", stock))
    _state.update(on_pass=on_pass, without=without)
