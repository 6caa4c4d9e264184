"""Chooses, for each kernel, which changes of meaning to take back.

A kernel does not say which release it was written for. It is compiled first with the meanings that
the user chose, or else with those whose change lost precision. If the front end refuses that, it
is tried as the installed release means it, and then as each older one did.
"""

import contextvars
import dataclasses
import functools
import linecache
import math
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import triton
from triton.compiler import ASTSource
from triton.compiler.errors import CompileTimeAssertionFailure

from triton_graft.language import current_builder

from . import _report
from ._break import Meaning
from ._frontend import interpreting
from ._releases import RELEASES, number

Plan = Callable[[Meaning], bool]
# The last release before each that changed a meaning, newest first.
_OLDER = (*RELEASES[-2::-1], "3.2", "3.1")


@dataclasses.dataclass
class _Attempt:
    plan: Plan
    #: Whether each meaning that the kernel has met was taken back.
    met: dict[Meaning, bool] = dataclasses.field(default_factory=dict)
    warnings: list[tuple[str, Meaning, tuple[str, int]]] = dataclasses.field(default_factory=list)


_attempt: contextvars.ContextVar[_Attempt | None] = contextvars.ContextVar("attempt", default=None)
_written_for: str | None = None


def _as_in(release: str) -> Plan:
    return lambda meaning: number(meaning.since) > number(release)


@functools.cache
def _is_current(file: str) -> bool:
    """Whether code comes with the installed Triton, or was generated for it."""
    packages = (sys.modules.get(it) for it in ("triton", "torch"))
    if any(it and Path(file).is_relative_to(Path(str(it.__file__)).parent) for it in packages):
        return True
    # Inductor copies the user's own kernels into such files too.
    text = "".join(linecache.getlines(file))
    return "@triton_heuristics." in text and "@triton_heuristics.user_autotune" not in text


def restores(meaning: Meaning, what: str, through_library: bool = False) -> bool:
    """Whether `what`, which the front end has just met, is to get its old meaning.

    With `through_library`, it counts also where Triton's own functions have led to it.
    """
    attempt, builder = _attempt.get(), current_builder()
    if attempt is None or builder is None:
        # The interpreter has no second attempt, so there the user has to ask.
        is_asked = interpreting() and _written_for is not None and _as_in(_written_for)(meaning)
        if is_asked:
            _report.warn(what, meaning)
        return is_asked
    lines = builder.lines if through_library else builder.lines[:1]
    if (line := next((it for it in lines if not _is_current(it[0])), None)) is None:
        return False
    if attempt.met.setdefault(meaning, attempt.plan(meaning)):
        attempt.warnings.append((what, meaning, line))
    return attempt.met[meaning]


def has_restored() -> bool:
    """Whether the kernel that is being compiled has got an old meaning so far."""
    attempt = _attempt.get()
    return bool(attempt and attempt.warnings)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def _progress(error: BaseException) -> list[float]:
    """How far the front end got: the line of each call. The verifier comes after all lines."""
    nodes = (getattr(it, "node", None) for it in _causes(error))
    return [it.lineno for it in nodes if it and hasattr(it, "lineno")] or [math.inf]


def _make_ir(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    first = _as_in(_written_for) if _written_for else lambda meaning: meaning.by_default
    failures: list[tuple[_Attempt, Exception]] = []
    for plan in (first, lambda meaning: False, *map(_as_in, _OLDER)):
        if any(all(plan(key) == it for key, it in tried.met.items()) for tried, _ in failures):
            continue  # It would fail in the same way.
        attempt = _Attempt(plan)
        token = _attempt.set(attempt)
        try:
            module = original(*args, **kwargs)
        except Exception as error:
            failures.append((attempt, error))
            # A failed assertion is the kernel's own verdict.
            is_verdict = any(isinstance(it, CompileTimeAssertionFailure) for it in _causes(error))
            if is_verdict and not attempt.warnings:
                break
        else:
            for warning in attempt.warnings:
                _report.warn(*warning)
            return module
        finally:
            _attempt.reset(token)
    # The attempt that got furthest met the kernel's real fault.
    raise max(failures, key=lambda it: (_progress(it[1]), not it[0].warnings))[1]


def install(patch: Any, written_for: str | None) -> None:
    if written_for is not None and not re.fullmatch(r"\d+\.\d+(\.\S+)?", str(written_for)):
        raise ValueError(f'written_for must be a release such as "3.6", not {written_for!r}')
    if not isinstance(written_for, str | None):
        raise TypeError(f'written_for must be a string, such as "{triton.__version__}"')
    patch.item(globals(), "_written_for", written_for)
    patch.wrap(ASTSource, "make_ir", _make_ir)
