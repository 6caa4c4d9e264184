"""Runs the extensions' steps among the stages of one compilation."""

import contextvars
import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

from . import _bridge, _native, _state, _stock_passes
from ._compilation import Compilation
from ._errors import CompileError, GraftError
from ._host import Run, kernel_line
from ._steps import TEXT_STAGES, Step
from ._stock_passes import ModuleProxy, Queued, StockPasses

#: Starts the name of a function that stands for an op of an extension's dialect.
PLACEHOLDER_PREFIX = "graft_op_"

#: Set once a placeholder is made. From then on every module is searched for them.
placeholders_exist = False
#: Given the pipeline, each step's name and the IR after it. Setting it runs steps one by one.
observer: Callable[["Pipeline", str, str], None] | None = None
#: What `triton.compile` is working on, which it does not tell the back end.
current_source: contextvars.ContextVar[Any] = contextvars.ContextVar("source", default=lambda: None)


class Pipeline:
    def __init__(self, target: Any, options: Any, is_gluon: bool) -> None:
        self.target = target
        self.options = options
        self.is_gluon = is_gluon
        self.source = current_source.get()()
        current_source.set(lambda: None)
        self.kernel = ""
        self.metadata: dict[str, Any] = {}
        self.stock = StockPasses()
        self._extensions = list(_state.active)
        self._steps = [
            step
            for extension in self._extensions
            for step in extension._steps
            if step.targets is None or target.backend in step.targets
        ]
        self.line = "", 0
        self._has_begun = False
        self._from_source = True
        self._needs_watching = bool(observer) or any(
            step.anchors or step.kind == "hook" for step in self._steps
        )

    def _view(self, step: Step) -> Compilation:
        return Compilation(self, step.extension.name)

    def _take(self, wanted: Callable[[Step], bool]) -> list[Step]:
        """Removes steps from those still to come, and returns the ones that apply."""
        taken = [step for step in self._steps if wanted(step)]
        self._steps = [step for step in self._steps if step not in taken]
        return [step for step in taken if not step.when or self._call(step, step.when)]

    def _take_passes(self, point: str) -> list[Step]:
        return self._take(lambda step: step.at == point and step.kind != "hook")

    def _tolerate(self, names: Sequence[str], error: Exception) -> None:
        """Raises `error`, unless all these extensions would rather warn and stand down."""
        if not names or not all(_state.registry[name]._only_warns for name in names):
            raise error
        for name in names:
            Compilation(self, name).warn(f"compiling {self.kernel} without {name}: {error}")
        self._steps = [step for step in self._steps if step.extension.name not in names]

    def _call(self, step: Step, function: Callable[..., Any], *args: Any) -> Any:
        try:
            return function(*args, self._view(step))
        except CompileError:
            raise  # The extension's own verdict on the kernel.
        except Exception as error:
            file, line = self.line
            message = f"{file}:{line}: {step} failed on {self.kernel}: {error!r}"
            failure = CompileError(message, step.extension.name, file, line)
            failure.__cause__ = error
            self._tolerate([step.extension.name], failure)
            return None

    def _observe(self, name: str, ir: Any) -> None:
        if observer and not isinstance(ir, bytes):
            observer(self, name, str(ir))

    def _run_host(
        self, text: str, passes: Sequence[Step | str], finish: Callable[[str], Any]
    ) -> Any:
        """Returns `finish` of the changed IR, or None if nothing changed."""
        names = set(map(_owner, passes)) - {""}
        has_placeholders = placeholders_exist and f"callee = @{PLACEHOLDER_PREFIX}" in text
        if has_placeholders:
            passes = ["graft-materialize-ops", *passes]
        elif not names:
            return None
        plugins = {
            str(each._plugin): each.name
            for each in self._extensions
            if each._plugin and (has_placeholders or each.name in names or self._is_needed(each))
        }
        command = [*_bridge.host_command(plugins), _bridge.export_flag(), "--only-if-changed"]
        owners = list(plugins.values())
        for each in passes:
            text_of_pass = each if isinstance(each, str) else each.pass_argument(self._view(each))
            command.append(f"--pass={text_of_pass}")
        owners += map(_owner, passes)
        run = Run(command, text, ["", *owners], self.kernel)
        try:
            run.execute()
            try:
                result = finish(run.output) if run.output else None
            except GraftError as error:
                run.blamed = run.changed_by
                raise run.error(str(error)) from None
        except CompileError as error:
            failed = [error.extension] if error.extension else sorted(names)
            self._tolerate(failed, error)
            self._extensions = [each for each in self._extensions if each.name not in failed]
            rest = [each for each in passes[has_placeholders:] if _owner(each) not in failed]
            return self._run_host(text, rest, finish)
        run.deliver(self.metadata)
        return result

    def _is_needed(self, extension: Any) -> bool:
        return any(extension.name in other._requires for other in self._extensions)

    def _run_passes(self, module: Any, steps: Sequence[Step], at_source: bool = False) -> Any:
        def run_ours(group: Sequence[Step]) -> Any:
            reparse = functools.partial(_bridge.parse, context=module.context)
            changed = self._run_host(_bridge.generic_text(module), group, reparse)
            return module if changed is None else changed

        if at_source and placeholders_exist and not any(step.kind == "pass" for step in steps):
            module = run_ours([])
        # A dialect's ops exist only within one call of the host, so the source is not split up.
        one_by_one = observer and not at_source
        for _, grouped in itertools.groupby(steps, lambda step: step if one_by_one else step.kind):
            group = list(grouped)
            if group[0].kind == "pass":
                module = run_ours(group)
            else:
                _stock_passes.run_now(module, [_native.adder(step) for step in group])
            self._observe(", ".join(map(str, group)), module)
        return module

    def _run_hooks(self, point: str, ir: Any) -> None:
        while step := next((each for each in self._steps if each.at == point), None):
            self._steps.remove(step)
            assert step.function
            self._call(step, step.function)
            self._observe(str(step), ir)

    def _run_point(self, point: str, module: Any) -> Any:
        module = self._run_passes(module, self._take_passes(point), point == "source")
        self._run_hooks(point, module)
        return module

    def _run_edits(self, stage: str, text: str) -> str:
        for step in self._take(lambda step: step.at == stage):
            text = self._call(step, functools.partial(_checked_edit, step), text) or text
            self._observe(str(step), text)
        return text

    def _run_among_stock(self, proxy: ModuleProxy, queue: list[Queued]) -> None:
        """Runs the passes of one of Triton's managers, stopping for the steps anchored there."""
        present = [anchor for anchor, _ in queue]
        places = {step: (step.at, _first_match(step.anchors, present)) for step in self._steps}
        waiting: list[Callable[[Any], object]] = []

        def stop(side: str, anchor: str) -> None:
            if steps := self._take(lambda step: places[step] == (side, anchor)):
                _stock_passes.run_now(proxy.current, waiting)
                waiting.clear()
                proxy.current = self._run_passes(proxy.current, steps)

        for anchor, add in queue:
            stop("before", anchor)
            waiting.append(add)
            if observer and anchor in self.stock.run:
                _stock_passes.run_now(proxy.current, waiting)
                waiting.clear()
                self._observe(anchor, proxy.current)
            stop("after", anchor)
        _stock_passes.run_now(proxy.current, waiting)

    def _begin(self, module: Any, metadata: dict[str, Any]) -> None:
        self._has_begun, self.metadata = True, metadata
        # Now, since printing a module that has been lowered to LLVM can crash.
        if self._steps:
            self.line = kernel_line(str(module))
        self.kernel = module.get_entry_func_name()

    def _run_stock_stage(self, stage: str, stock: Callable[..., Any], module: Any) -> Any:
        if not self._needs_watching or stage not in ("ttir", "ttgir", "llir"):
            return stock(module, self.metadata)
        # The llir stage hands its module to C++, which would not take a proxy.
        if stage == "llir" or not (observer or any(step.anchors for step in self._steps)):
            with self.stock.watch(None):
                return stock(module, self.metadata)
        with self.stock.watch(self._run_among_stock):
            result = stock(ModuleProxy(module), self.metadata)
        return result.current if isinstance(result, ModuleProxy) else result

    def _refuse_unmatched(self, wanted: Sequence[tuple[Sequence[str], str]]) -> None:
        # Gluon and kernels read from IR files do not go through all of Triton's passes.
        if self.is_gluon or not self._from_source:
            return
        for anchors, name in wanted:
            file, line = self.line
            message = (
                f"{file}:{line}: the extension {name!r} refers to {' or '.join(anchors)}, which "
                f"this Triton does not run there; the choices are: {', '.join(self.stock.seen)}"
            )
            self._tolerate([name], CompileError(message, name, file, line))

    def run_stage(
        self, stage: str, stock: Callable[..., Any], is_first: bool, module: Any, metadata: Any
    ) -> Any:
        if not self._has_begun:
            self._begin(module, metadata)
            self._from_source = is_first
            self._observe("input", module)
            if is_first:
                module = self._run_point("source", module)
        module = self._run_stock_stage(stage, stock, module)
        self._observe(f"[{stage}]", module)
        if stage == "ttgir":
            left = [(step.anchors, step.extension.name) for step in self._take(_is_anchored)]
            self._refuse_unmatched(left)
        elif stage == "llir":
            self._refuse_unmatched(self.stock.unmatched_skips)
        if stage in TEXT_STAGES:
            return self._run_edits(stage, module)
        return self._run_point(stage, module) if stage in ("ttir", "ttgir") else module

    def run_without_stock_passes(self, module: Any, metadata: dict[str, Any]) -> str:
        self._begin(module, metadata)
        self._observe("input", module)
        self._steps = [step for step in self._steps if step.kind != "native"]
        passes: list[Step | str] = [*self._take_passes("source")]
        later = self._take(
            lambda step: any(each.startswith(("ttir.", "common.")) for each in step.anchors[:1])
        )
        if later := later + self._take_passes("ttir"):
            # What a pass at ttir may expect of Triton's first stage.
            passes += ["graft-inline", "canonicalize", "cse", *later]
        text = _bridge.generic_text(module)
        text = self._run_host(text, passes, str) or text
        if passes:
            self._observe(", ".join(map(str, passes)), text)
        self._run_hooks("source", text)
        self._run_hooks("ttir", text)
        return text


def _owner(each: Step | str) -> str:
    return "" if isinstance(each, str) else each.extension.name


def _is_anchored(step: Step) -> bool:
    return bool(step.anchors)


def _first_match(anchors: Sequence[str], present: Sequence[str]) -> str | None:
    numbered = (anchor if "#" in anchor else f"{anchor}#1" for anchor in anchors)
    return next((anchor for anchor in numbered if anchor in present), None)


def _checked_edit(step: Step, text: str, compilation: Compilation) -> str:
    assert step.function
    edited = step.function(text, compilation)
    if not edited or not isinstance(edited, str):
        raise TypeError("an edit must return the stage's text")
    return edited


def extend_stages(stages: dict[str, Any], target: Any, options: Any, is_gluon: bool) -> None:
    if _state.active or observer:
        pipeline = Pipeline(target, options, is_gluon)
        for index, (stage, stock) in enumerate(list(stages.items())):
            stages[stage] = functools.partial(pipeline.run_stage, stage, stock, index == 0)


def run_for_backend(module: Any, metadata: dict[str, Any], target: Any, options: Any) -> str:
    """The front end's module after the extensions' passes, for a back end of our own."""
    return Pipeline(target, options, is_gluon=False).run_without_stock_passes(module, metadata)
