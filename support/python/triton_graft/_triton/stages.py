"""Runs the extensions' steps among the stages of Triton's own back ends."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

from .._errors import GraftError
from .._model.steps import TEXT_STAGES, Step
from .._pipeline import signatures
from .._pipeline.passes import Pass, run_in_host
from .._pipeline.schedule import Schedule
from . import alike, attempt, function_options, host_flags, modules, stock_passes
from .stock_passes import ModuleProxy, Queued


class _Stages:
    def __init__(self, schedule: Schedule) -> None:
        self._schedule = schedule
        self._progress = schedule.progress
        self._has_begun = False
        self._from_source = True
        #: Copies of the module, whose functions the next call of the host merges into it.
        self._copies: list[str] = []
        self._needs_watching = bool(schedule.observers or self._progress.job.rescuers) or any(
            step.anchors or step.kind == "hook" for step in schedule.pending
        )

    def _run_native(self, step: Step, module: Any) -> None:
        add, before = stock_passes.plugin_passes()[step.name], modules.signature(module)
        stock_passes.run_now(module, [lambda manager: add(manager, step.options)])
        after = modules.signature(module)
        self._schedule.call(step, lambda _: signatures.require_same(before, after))
        self._schedule.done.add(step)

    def _run_passes(self, module: Any, passes: Sequence[Pass], at_source: bool = False) -> Any:
        # A dialect's ops exist only within one call of the host, so the source is not split up.
        one_by_one = self._schedule.observers and not at_source
        for _, grouped in itertools.groupby(passes, id if one_by_one else _is_native):
            group: list[Any] = list(grouped)
            if _is_native(group[0]):
                for step in group:
                    self._run_native(step, module)
            else:
                text = modules.generic_text(module)
                flags = host_flags.for_module(self._progress, module)
                if self._copies:
                    text = "\n// -----\n".join([text, *self._copies])
                    flags, self._copies = [*flags, "--merge-functions"], []
                reparse = functools.partial(modules.parse, context=module.context)
                changed = run_in_host(self._schedule, text, group, flags, reparse)
                module = module if changed is None else changed
            self._schedule.reach(", ".join(map(str, group)), module)
        return module

    def _run_point(self, point: str, module: Any, first: Sequence[Pass] = ()) -> Any:
        passes = [*first, *self._schedule.take_passes(point)]
        if self._copies:
            # Any call of the host merges, and a native pass must see the whole module.
            merge = ["symbol-dce"] if passes and _is_native(passes[0]) else []
            passes = [*merge, *passes, function_options.CHECK_WARPS]
        module = self._run_passes(module, passes, point == "source")
        named = set(self._progress.function_options)
        self._schedule.run_hooks(point)
        if added := set(self._progress.function_options) - named:
            function_options.check_names(self._schedule, module, sorted(added))
        return module

    def _run_among_stock(self, proxy: ModuleProxy, queue: list[Queued]) -> None:
        """Runs the passes of one of Triton's managers, stopping for the steps anchored there."""
        schedule, present = self._schedule, [anchor for anchor, _ in queue]
        places = {step: (step.at, _first_match(step.anchors, present)) for step in schedule.pending}
        waiting: list[Callable[[Any], object]] = []

        def catch_up() -> None:
            stock_passes.run_now(proxy.current, waiting)
            waiting.clear()

        def stop(side: str, anchor: str) -> None:
            if (side, anchor) in places.values():
                catch_up()
                steps = schedule.take(lambda step: places[step] == (side, anchor))
                proxy.current = self._run_passes(proxy.current, steps)

        for anchor, add in queue:
            stop("before", anchor)
            waiting.append(add)
            if schedule.observers and anchor in self._progress.stock.run:
                catch_up()
                schedule.reach(anchor, proxy.current)
            stop("after", anchor)
        catch_up()

    def _run_stock_stage(
        self, stage: str, stock: Callable[..., Any], module: Any, metadata: dict[str, Any]
    ) -> Any:
        log = self._progress.stock
        if not self._needs_watching or stage not in ("ttir", "ttgir", "llir"):
            return stock(module, metadata)
        needs_stops = self._schedule.observers or any(it.anchors for it in self._schedule.pending)
        # The llir stage hands its module to C++, which would not take a proxy.
        if stage == "llir" or not needs_stops:
            with stock_passes.watch(log):
                return stock(module, metadata)
        with stock_passes.watch(log, self._run_among_stock):
            result = stock(ModuleProxy(module), metadata)
        return result.current if isinstance(result, ModuleProxy) else result

    def _refuse_unmatched(self, wanted: Sequence[tuple[Sequence[str], str]]) -> None:
        # Gluon and kernels read from IR files do not go through all of Triton's passes.
        if self._progress.is_gluon or not self._from_source:
            return
        for anchors, name in wanted:
            self._schedule.refuse(
                name,
                f"the extension {name!r} refers to {' or '.join(anchors)}, which this Triton does "
                f"not run there; the choices are: {', '.join(self._progress.stock.seen)}",
            )

    def run(
        self, stage: str, stock: Callable[..., Any], is_first: bool, module: Any, metadata: Any
    ) -> Any:
        schedule = self._schedule
        if not self._has_begun:
            self._has_begun, self._from_source = True, is_first
            first = attempt.receive(schedule, module, metadata)
            if is_first:
                module = self._run_point("source", module, first)
        self._progress.ir = module  # The user may have overridden the last stage's.
        run_stock = functools.partial(self._run_stock_stage, stage, stock)
        copies: list[str] = []
        if stage == "ttgir":
            module, copies = function_options.set_apart(schedule, module, run_stock)
        try:
            module = run_stock(module, self._progress.metadata)
        except Exception as error:
            if not isinstance(error, GraftError):
                self._progress.job.failure = stage, self._progress
                self._progress.ir = None  # Printing what a crash has left can crash again.
            raise
        self._copies = copies
        schedule.reach(f"[{stage}]", module)
        if stage == "ttgir":
            left = schedule.take(lambda step: bool(step.anchors))
            self._refuse_unmatched([(step.anchors, step.extension) for step in left])
        elif stage == "llir":
            self._refuse_unmatched(self._progress.stock.unmatched_skips)
        if stage in TEXT_STAGES:
            return schedule.run_edits(stage, module)
        return self._run_point(stage, module) if stage in ("ttir", "ttgir") else module


def _is_native(each: Pass) -> bool:
    return isinstance(each, Step) and each.kind == "native"


def _first_match(anchors: Sequence[str], present: Sequence[str]) -> str | None:
    numbered = (anchor if "#" in anchor else f"{anchor}#1" for anchor in anchors)
    return next((anchor for anchor in numbered if anchor in present), None)


def extend(stages: dict[str, Any], target: Any, options: Any, is_gluon: bool) -> None:
    schedule = attempt.start(target, options, is_gluon)
    if schedule.extensions or schedule.observers:
        run = _Stages(schedule).run
        for index, (stage, stock) in enumerate(list(stages.items())):
            stages[stage] = functools.partial(run, stage, stock, index == 0)
    alike.join_stages(schedule, stages)
    attempt.confirm_stages(stages)
