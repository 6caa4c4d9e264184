"""Tells `triton.compile` what a launch has asked for, without adding to launches that hit."""

import dataclasses
import weakref
from collections.abc import Mapping
from typing import Any

from .._model import facts, registry
from .._model import job as jobs
from .._model.job import Request
from .._model.snapshot import Snapshot
from . import binders

#: A launch hands `triton.compile` the `__dict__` of its options. This goes by the id of that.
_launches: dict[int, dict[str, Any]] = {}


def follow_launches(
    function: Any, snapshot: Snapshot, kernels: Any, target: Any, backend: Any, binder: Any
) -> Any:
    """For one function's cache on one device. Returns the binder that its launches are to use."""
    request = Request(snapshot, facts=facts.Facts(may_overlap=False), loaded=weakref.ref(kernels))
    for carrier in (target, backend):
        jobs.bind(carrier, request)
    latest, stock = binders.Latest(), backend.parse_options

    # A launch calls this when it misses the cache, just after the binder.
    def parse_options(given: dict[str, Any]) -> Any:
        options = stock(given)
        # The launch goes on to refuse each of its keywords that the options lack.
        for name in snapshot.launch_options.keys() - vars(options):
            given.pop(name, None)
        key = id(vars(options))
        _launches[key] = {"chosen_options": frozenset(given), "measured": latest.measured}
        weakref.finalize(options, _launches.pop, key).atexit = False
        return options

    backend.parse_options = parse_options
    bits = facts.bits_of(snapshot.launch_facts)
    return binders.measuring(binder, function, bits, latest) if bits else binder


def for_compile(target: Any, options: Mapping[str, Any] | None) -> Request:
    request = jobs.requested.get() or jobs.bound_to(target) or Request(registry.current())
    asked = _launches.get(id(options)) or {"chosen_options": frozenset(options or ())}
    return dataclasses.replace(request, **asked)
