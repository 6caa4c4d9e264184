"""Compiles a variant of a kernel into Triton's cache. It is for a copy of the program."""

import triton

import triton_graft
import triton_graft.cache

from .._check.steering import as_variant, without
from .._portable.trace import Record
from .subject import Subject


class Builder:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject

    def build(self, variant: Record) -> Record:
        """Its `reference` in the cache, and the `passes` that made it."""
        subject = self._subject
        options = {**subject.options, **variant.get("options", {})}
        # `tune` would take each of these for a compilation of the program's, and explain it.
        with without(["tune"]), as_variant(variant):
            kernel = triton.compile(subject.source, target=subject.target, options=options)
        return {
            "reference": triton_graft.cache.reference_to(kernel),
            "passes": triton_graft.kernel_data(kernel, "tools").get("passes", []),
        }
