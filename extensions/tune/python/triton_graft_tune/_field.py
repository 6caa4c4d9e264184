"""The configurations of one launch, on their way from source to a kernel that the device holds."""

import collections
import time
from typing import Any

import triton_graft
from triton_graft import cache, compilations, workers
from triton_graft.compilations import Accesses
from triton_graft.tuning import REFUSALS, Tuning
from triton_graft.workers import Batch, Order, Result

from . import _extension, _history
from ._extension import extension, short_name

#: The most registers that a thread of an NVIDIA GPU can have.
_ALL_REGISTERS = 255

#: So that the next key's tuning starts no worker for a compilation that has crashed or hung.
_results: dict[object, Result] = {}


def _memo_key(order: Order) -> object:
    return order.key, cache.folder(), workers.time_limit()


class Compiling:
    """Compilations in workers. It holds none of a launch's arguments, so it may outlive one."""

    def __init__(self, orders: dict[int, Order]) -> None:
        self._places, self._orders = list(orders), list(orders.values())
        self._keys = [_memo_key(each) for each in self._orders]
        self._batch = Batch(self._orders, _extension.workers())
        self._has_explained = False
        self.unfinished = set(orders)
        self.results: dict[int, Result] = {}
        #: The seconds from the start of each compilation to its result.
        self.took: dict[int, float] = {}

    def age(self, config: int) -> float:
        now = time.monotonic()
        return now - self._batch.began.get(self._places.index(config), now)

    def poll(self) -> None:
        for place, result in self._batch.poll().items():
            config = self._places[place]
            self.unfinished.remove(config)
            self.results[config], self.took[config] = result, self.age(config)
            if result.status != "killed":
                _results[self._keys[place]] = result
            if result.is_new and not self._has_explained:
                self._has_explained = True
                _history.explain_compilation(self._orders[self._places.index(min(self._places))])

    def yield_processors(self) -> None:
        self._batch.yield_processors()

    def close(self) -> None:
        self._batch.close()
        self.unfinished.clear()


class Field:
    def __init__(self, tuning: Tuning, *, quickest_first: bool, lost: dict[int, Result]) -> None:
        """`lost` has results that an earlier launch got, and that are not to be tried for again."""
        self._tuning, count = tuning, len(tuning.configs)
        #: What became of the configurations that will not run.
        self.failures: dict[int, Result] = {}
        self.kernels: dict[int, Any] = {}
        orders = {config: tuning.order(config) for config in range(count)}
        self._results = {
            config: _results.get(_memo_key(order), lost.get(config)) if order else None
            for config, order in orders.items()
        }
        # Fewer warps leave more to each thread, and that takes longer to compile.
        places = sorted(orders, key=lambda it: tuning.configs[it].num_warps, reverse=quickest_first)
        wanted = {it: order for it in places if (order := orders[it]) and not self._results[it]}
        self._arrived = collections.deque(it for it in range(count) if it not in wanted)
        self._awaited = set(wanted)
        self.compiling = Compiling(wanted) if wanted else None
        if wanted and not tuning.is_warmup:
            next(iter(wanted.values())).build_launcher()

    @property
    def is_compiling(self) -> bool:
        self._collect()
        return bool(self._awaited)

    @property
    def is_empty(self) -> bool:
        return not self.is_compiling and not self._arrived

    @property
    def count_compiled(self) -> int:
        return len(self._tuning.configs) - len(self._awaited)

    def _collect(self) -> None:
        if self.compiling:
            self.compiling.poll()
            for config in sorted(self._awaited & self.compiling.results.keys()):
                self._awaited.remove(config)
                self._results[config] = self.compiling.results[config]
                self._arrived.append(config)

    def load(self, config: int) -> bool:
        """Whether it can run. What no worker has compiled is compiled here."""
        try:
            self.kernels[config] = self._tuning.load(config)
        except REFUSALS as refusal:
            self.refuse(config, refusal)
        return config in self.kernels

    def refuse(self, config: int, refusal: Exception) -> None:
        self.kernels.pop(config, None)
        self.failures[config] = Result("refused", f"{type(refusal).__name__}: {refusal}")

    def next_ready(self) -> int | None:
        """Loads a configuration that has been compiled. None if there is none just now."""
        self._collect()
        while self._arrived:
            config = self._arrived.popleft()
            result = self._results[config]
            if result and result.status not in ("compiled", "unstarted"):
                self.failures[config] = result
            elif self.load(config):
                return config
        return None

    def take_back_errors(self) -> None:
        """For when nothing can run. Here, an error is raised as Triton's own, or does not come."""
        for config, result in sorted(self.failures.items()):
            if result.status == "raised":
                del self.failures[config]
                self._results[config] = None
                self._arrived.append(config)

    def accesses(self, config: int) -> Accesses | None:
        result, kernel = self._results[config], self.kernels[config]
        if result and result.accesses:
            return result.accesses
        return None if kernel is None else compilations.accesses(kernel)

    def _is_hopeless(self, config: int, compiling: Compiling) -> bool:
        """Whether the same code has run out of registers with more warps to share the work, and
        this one's far longer compilation shows that each of its threads does have more to do."""
        mine = self._tuning.configs[config].all_kwargs()
        for other, kernel in self.kernels.items():
            theirs = self._tuning.configs[other].all_kwargs()
            is_sibling = theirs["num_warps"] > mine["num_warps"] and (
                {**theirs, "num_warps": 0} == {**mine, "num_warps": 0}
            )
            if is_sibling and other in compiling.took and kernel.metadata.target.backend == "cuda":
                spills = kernel.n_regs >= _ALL_REGISTERS and kernel.n_spills > 0
                if spills and compiling.age(config) > max(2 * compiling.took[other], 1.0):
                    return True
        return False

    def drop_hopeless(self) -> list[int]:
        """Ends the wait, if all that it is for would spill most of their state."""
        compiling = self.compiling
        if not compiling or not all(self._is_hopeless(it, compiling) for it in self._awaited):
            return []
        dropped = sorted(self._awaited)
        self.close()
        return dropped

    def close(self) -> None:
        self._awaited.clear()
        if self.compiling:
            self.compiling.close()

    def _lost(self) -> list[str]:
        lost = [each for each in sorted(self.failures.items()) if each[1].status != "refused"]
        return [f"{self._tuning.describe(config)}: {result.reason}" for config, result in lost]

    def warn_of_lost(self) -> None:
        for text in self._lost():
            message = f"{short_name(self._tuning.name)} is tuned without the configuration {text}"
            extension.warn(message, *self._tuning.line)

    def raise_if_any_lost(self) -> None:
        if lost := self._lost():
            (file, line), name = self._tuning.line, short_name(self._tuning.name)
            message = f"{file}:{line}: no configuration of {name} can be compiled and run"
            raise triton_graft.CompileError("\n".join([message, *lost]), "tune", file, line)

    def raise_if_any_fatal(self) -> None:
        """For when Triton is about to compile here all that is not in the cache."""
        for config, result in self._results.items():
            if result and result.status in ("crashed", "hung", "killed"):
                (file, line), name = self._tuning.line, short_name(self._tuning.name)
                what = f"{name} cannot be compiled with {self._tuning.describe(config)}"
                message = f"{file}:{line}: {what}: {result.reason}"
                raise triton_graft.CompileError(message, "tune", file, line)
