"""CUDA graphs, which record operators and launches and run them again.

A GPU runs nothing while it captures. Here the work does run, since its results give the shapes
of what follows, and its writes are undone afterwards.
"""

import contextlib
import ctypes
import functools
import itertools
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from ._driver import captures
from ._streams import Stream

_pool_numbers = itertools.count(1)


def _tensors(value: Any) -> list[torch.Tensor]:
    return [each for each in tree_leaves(value) if isinstance(each, torch.Tensor)]


def _waits_for_the_gpu(op: Any, inputs: list[torch.Tensor], results: list[torch.Tensor]) -> bool:
    if op is torch.ops.aten.index.Tensor:
        return any(each.dtype in (torch.bool, torch.uint8) for each in inputs[1:])
    if op is torch.ops.aten.repeat_interleave.Tensor:
        return False  # Not when it is told the size of its result.
    if {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(op.tags):
        return True
    is_copy = op in (torch.ops.aten.copy_.default, torch.ops.aten._to_copy.default)
    return is_copy and any(each.is_cpu and not each.is_pinned() for each in inputs + results)


def _run_again(op: Any, args: Any, kwargs: Any, results: list[torch.Tensor]) -> None:
    for kept, new in zip(results, _tensors(op(*args, **kwargs))):
        if kept.data_ptr() != new.data_ptr():
            kept.copy_(new)


class _Capture(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.steps: list[Callable[[], object]] = []
        self._saved: dict[int, tuple[Any, Any]] = {}
        self._is_in_operator = False

    def add_launch(self, launch: Callable[[], object], tensors: Iterable[torch.Tensor]) -> None:
        self._save(tensors)
        if not self._is_in_operator:
            self.steps.append(launch)

    def _save(self, tensors: Iterable[torch.Tensor]) -> None:
        for storage in (each.untyped_storage() for each in tensors):
            if storage._cdata not in self._saved:
                copy = (ctypes.c_char * storage.nbytes())()
                ctypes.memmove(copy, storage.data_ptr(), len(copy))
                self._saved[storage._cdata] = storage, copy

    def undo_writes(self) -> None:
        for storage, copy in self._saved.values():
            ctypes.memmove(storage.data_ptr(), copy, min(len(copy), storage.nbytes()))
        self._saved.clear()

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        inputs = _tensors((args, kwargs))
        if op._schema.is_mutable and any(each.is_cuda for each in inputs):
            self._save(inputs)
        self._is_in_operator = True
        try:
            result = op(*args, **kwargs)
        finally:
            self._is_in_operator = False
        results = _tensors(result)
        moves_no_data = op.is_view or torch.Tag.inplace_view in op.tags or "empty" in op.name()
        if any(each.is_cuda for each in inputs + results):
            if _waits_for_the_gpu(op, inputs, results):
                raise RuntimeError(
                    f"CUDA error: operation not permitted when stream is capturing ({op})"
                )
            if not (moves_no_data and op.namespace == "aten"):
                # The program may go on to change a tensor's shape in place.
                frozen = tree_map_only(torch.Tensor, torch.detach, (args, kwargs, results))
                self.steps.append(functools.partial(_run_again, op, *frozen))
        return result


def graph_pool_handle() -> tuple[int, int]:
    return 0, next(_pool_numbers)


def is_current_stream_capturing() -> bool:
    return bool(captures)


class CUDAGraph:
    def __init__(self, keep_graph: bool = False, **options: Any) -> None:
        self._steps: list[Callable[[], object]] | None = None
        self._pool = graph_pool_handle()

    def capture_begin(self, pool: Any = None, *args: Any, **kwargs: Any) -> None:
        if captures:
            raise RuntimeError("CUDA error: operation not permitted when stream is capturing")
        self._pool = pool or self._pool
        captures.append(_Capture().__enter__())

    def capture_end(self) -> None:
        capture = captures.pop()
        capture.__exit__(None, None, None)
        capture.undo_writes()
        self._steps = capture.steps

    def replay(self) -> None:
        if self._steps is None:
            raise RuntimeError("Called CUDAGraph::replay without a preceding successful capture.")
        # A replay is not seen by autograd, autocast or a tensor's version counter.
        with torch.inference_mode(), torch.autocast("cuda", enabled=False):
            with torch._C._AutoDispatchBelowADInplaceOrView():
                for step in self._steps:
                    step()

    def reset(self) -> None:
        self._steps = None

    def pool(self) -> tuple[int, int]:
        return self._pool

    def instantiate(self) -> None:
        """The recorded steps are ready as they are."""

    def register_generator_state(self, generator: Any) -> None:
        """Each replay draws from the generators that the operators were given."""


class graph(contextlib.AbstractContextManager[None]):
    def __init__(
        self, cuda_graph: CUDAGraph, pool: Any = None, stream: Any = None, *args: Any, **kwargs: Any
    ) -> None:
        self.cuda_graph, self.pool, self.capture_stream = cuda_graph, pool, stream or Stream()

    def __enter__(self) -> None:
        self.cuda_graph.capture_begin(self.pool)
        self.capture_stream.__enter__()

    def __exit__(self, *failure: Any) -> None:
        self.capture_stream.__exit__(*failure)
        self.cuda_graph.capture_end()
