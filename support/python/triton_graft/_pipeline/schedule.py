"""The steps that one attempt at a compilation has still to run, and what a failed step costs."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from .._errors import CompileError
from .._model import diagnostics
from .._model.compilation import Compilation
from .._model.progress import Progress
from .._model.steps import Step
from . import observers, signatures


class Schedule:
    def __init__(self, progress: Progress) -> None:
        self.progress = progress
        self.extensions = {each.name: each for each in progress.job.snapshot.extensions}
        self.pending = [
            step
            for step in progress.job.steps
            if step not in progress.job.left_out
            and step.kind != "rescuer"
            and (step.targets is None or progress.target.backend in step.targets)
        ]
        self.done: set[Step] = set()
        #: If there are any, the steps run one by one.
        self.observers = tuple(observers.on_step)
        self._observed = Compilation(progress, "graft")

    def view(self, step: Step) -> Compilation:
        return Compilation(self.progress, step.extension)

    def take(self, wanted: Callable[[Step], bool]) -> list[Step]:
        """Removes steps from those still to come, and returns the ones that apply."""
        taken = [step for step in self.pending if wanted(step)]
        self.pending = [step for step in self.pending if step not in taken]
        return [step for step in taken if not step.when or self.call(step, step.when)]

    def take_passes(self, point: str) -> list[Step]:
        return self.take(lambda step: step.at == point and step.kind != "hook")

    def fail(self, names: Sequence[str], error: Exception) -> NoReturn:
        """Ends this attempt. If all these extensions would rather warn, there is another.

        That one lacks their remaining steps, and so has a key of its own.
        """
        progress, job = self.progress, self.progress.job
        if names and all(self.extensions[name].only_warns for name in names):
            for name in names:
                steps, is_first = set(self.extensions[name].steps), name not in job.failed
                if is_first:
                    message = f"compiling {progress.kernel} without {name}: {error}"
                    diagnostics.show(diagnostics.make(name, "warning", message, *progress.line))
                elif steps <= job.left_out:
                    continue
                job.left_out |= steps - self.done if is_first else steps
                job.failed.append(name)
        raise error

    def refuse(self, extension: str, reason: str, cause: Exception | None = None) -> NoReturn:
        """As `fail`, with an error at the kernel's first line."""
        file, line = self.progress.line
        error = CompileError(f"{file}:{line}: {reason}", extension, file, line)
        error.__cause__ = cause
        self.fail([extension], error)

    def call(self, step: Step, function: Callable[..., Any], *args: Any) -> Any:
        """Calls an extension's function with `args` and the compilation."""
        try:
            return function(*args, self.view(step))
        except CompileError:
            raise  # The extension's own verdict on the kernel.
        except Exception as error:
            reason = f"{step} failed on {self.progress.kernel}: {error!r}"
            self.refuse(step.extension, reason, error)

    def reach(self, step: str, ir: Any) -> None:
        """Notes the IR that a step has left."""
        if not isinstance(ir, bytes):
            self.progress.ir = ir
            for observer in self.observers:
                observer(self._observed, step)

    def run_hooks(self, point: str) -> None:
        self.progress.hook_point = point
        while step := next((each for each in self.pending if each.at == point), None):
            self.pending.remove(step)
            assert step.function
            self.call(step, step.function)
            self.done.add(step)
            if self.progress.ir is not None:
                self.reach(str(step), self.progress.ir)
        self.progress.hook_point = None

    def run_edits(self, stage: str, text: str) -> str:
        for step in self.take(lambda step: step.at == stage):
            text = self.call(step, functools.partial(_checked_edit, step), text)
            self.done.add(step)
            self.reach(str(step), text)
        return text


def _checked_edit(step: Step, text: str, compilation: Compilation) -> str:
    assert step.function
    edited = step.function(text, compilation)
    if not edited or not isinstance(edited, str):
        raise TypeError("an edit must return the stage's text")
    signatures.require_same(*(signatures.of_text(step.at, each) for each in (text, edited)))
    return edited
