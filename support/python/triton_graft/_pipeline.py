"""Runs the extensions' steps among the stages of one compilation."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from . import _bridge, _diagnostics, _job, _signatures, _state, _stock_passes
from ._compilation import Compilation
from ._errors import CompileError, GraftError
from ._host import Run, kernel_line
from ._job import Job, Request
from ._snapshot import Definition
from ._steps import TEXT_STAGES, Step
from ._stock_passes import ModuleProxy, Queued, StockPasses

#: Starts the name of a function that stands for an op of an extension's dialect.
PLACEHOLDER_PREFIX = "graft_op_"

#: Set once a placeholder is made. From then on every module is searched for them.
placeholders_exist = False
#: Given the pipeline, each step's name and the IR after it. Setting it runs steps one by one.
observer: Callable[["Pipeline", str, str], None] | None = None


class Pipeline:
    def __init__(self, target: Any, options: Any, is_gluon: bool) -> None:
        self.target = target
        self.options = options
        self.is_gluon = is_gluon
        # There is none if a tool calls a back end's stages itself.
        self.job = _job.running.get() or Job(Request(_state.current()))
        self.kernel = ""
        self.metadata: dict[str, Any] = {}
        self.stock = StockPasses()
        self._extensions = {each.name: each for each in self.job.snapshot.extensions}
        self._steps = [
            step
            for step in self.job.steps
            if step not in self.job.left_out
            and (step.targets is None or target.backend in step.targets)
        ]
        self._done: set[Step] = set()
        self.line = "", 0
        self._has_begun = False
        self._from_source = True
        self._needs_watching = bool(observer) or any(
            step.anchors or step.kind == "hook" for step in self._steps
        )

    def _view(self, step: Step) -> Compilation:
        return Compilation(self, step.extension)

    def _take(self, wanted: Callable[[Step], bool]) -> list[Step]:
        """Removes steps from those still to come, and returns the ones that apply."""
        taken = [step for step in self._steps if wanted(step)]
        self._steps = [step for step in self._steps if step not in taken]
        return [step for step in taken if not step.when or self._call(step, step.when)]

    def _take_passes(self, point: str) -> list[Step]:
        return self._take(lambda step: step.at == point and step.kind != "hook")

    def _fail(self, names: Sequence[str], error: Exception) -> NoReturn:
        """Ends this attempt. If all these extensions would rather warn, there is another.

        That one lacks their remaining steps, and so has a key of its own.
        """
        if names and all(self._extensions[name].only_warns for name in names):
            for name in names:
                steps, is_first = set(self._extensions[name].steps), name not in self.job.failed
                if is_first:
                    message = f"compiling {self.kernel} without {name}: {error}"
                    _diagnostics.show(_diagnostics.make(name, "warning", message, *self.line))
                elif steps <= self.job.left_out:
                    continue
                self.job.left_out |= steps - self._done if is_first else steps
                self.job.failed.append(name)
        raise error

    def _call(self, step: Step, function: Callable[..., Any], *args: Any) -> Any:
        try:
            return function(*args, self._view(step))
        except CompileError:
            raise  # The extension's own verdict on the kernel.
        except Exception as error:
            file, line = self.line
            message = f"{file}:{line}: {step} failed on {self.kernel}: {error!r}"
            failure = CompileError(message, step.extension, file, line)
            failure.__cause__ = error
            self._fail([step.extension], failure)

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
            str(each.plugin): each.name
            for each in self._extensions.values()
            if each.plugin and (has_placeholders or each.name in names or self._is_needed(each))
        }
        command = [*_bridge.host_command(plugins), _bridge.export_flag()]
        command += ["--only-if-changed", "--keep-signature"]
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
            self._fail([error.extension] if error.extension else sorted(names), error)
        self._done.update(each for each in passes if isinstance(each, Step))
        run.deliver(self.metadata)
        return result

    def _is_needed(self, extension: Definition) -> bool:
        return any(extension.name in other.requires for other in self._extensions.values())

    def _run_native(self, step: Step, module: Any) -> None:
        add, before = _stock_passes.plugin_passes()[step.name], _signatures.of_module(module)
        _stock_passes.run_now(module, [lambda manager: add(manager, step.options)])
        self._call(step, lambda _: _signatures.require_same(before, _signatures.of_module(module)))
        self._done.add(step)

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
                for step in group:
                    self._run_native(step, module)
            self._observe(", ".join(map(str, group)), module)
        return module

    def _run_hooks(self, point: str, ir: Any) -> None:
        while step := next((each for each in self._steps if each.at == point), None):
            self._steps.remove(step)
            assert step.function
            self._call(step, step.function)
            self._done.add(step)
            self._observe(str(step), ir)

    def _run_point(self, point: str, module: Any) -> Any:
        module = self._run_passes(module, self._take_passes(point), point == "source")
        self._run_hooks(point, module)
        return module

    def _run_edits(self, stage: str, text: str) -> str:
        for step in self._take(lambda step: step.at == stage):
            text = self._call(step, functools.partial(_checked_edit, step), text)
            self._done.add(step)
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
        if self.job.failed:
            metadata.setdefault("graft", {})["failed"] = sorted(set(self.job.failed))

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
            self._fail([name], CompileError(message, name, file, line))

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
            left = [(step.anchors, step.extension) for step in self._take(_is_anchored)]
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
    return "" if isinstance(each, str) else each.extension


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
    _signatures.require_same(*(_signatures.of_text(step.at, each) for each in (text, edited)))
    return edited


def _confirmed(job: Job, stage: Callable[..., Any], *args: Any) -> Any:
    result = stage(*args)
    job.confirm()
    return result


def confirm_stages(stages: dict[str, Any]) -> None:
    """Triton writes each stage's output into the cache as it comes, so each is confirmed first."""
    if job := _job.running.get():
        for name, stage in stages.items():
            stages[name] = functools.partial(_confirmed, job, stage)


def extend_stages(stages: dict[str, Any], target: Any, options: Any, is_gluon: bool) -> None:
    pipeline = Pipeline(target, options, is_gluon)
    if pipeline.job.snapshot.extensions or observer:
        for index, (stage, stock) in enumerate(list(stages.items())):
            stages[stage] = functools.partial(pipeline.run_stage, stage, stock, index == 0)
    confirm_stages(stages)


def run_for_backend(module: Any, metadata: dict[str, Any], target: Any, options: Any) -> str:
    """The front end's module after the extensions' passes, for a back end of our own."""
    return Pipeline(target, options, is_gluon=False).run_without_stock_passes(module, metadata)
