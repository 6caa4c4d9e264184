"""What an extension's Python code sees of one compilation."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from . import _diagnostics
from ._errors import GraftError
from ._steps import Anchor, check_choice, parse_anchors

if TYPE_CHECKING:
    from ._pipeline import Pipeline


class Compilation:
    """One kernel on its way through the compiler, as seen by one extension."""

    def __init__(self, pipeline: Pipeline, extension: str) -> None:
        self._pipeline = pipeline
        self._extension = extension

    @property
    def name(self) -> str:
        return self._pipeline.kernel

    @property
    def source(self) -> Any:
        """Triton's ASTSource, with the signature and constants; None for IR read from a file."""
        return self._pipeline.job.source

    @property
    def target(self) -> Any:
        """Triton's GPUTarget."""
        return self._pipeline.target

    @property
    def options(self) -> Any:
        """Triton's options, such as `num_warps`. Change them with `set_options`."""
        return self._pipeline.options

    @property
    def is_gluon(self) -> bool:
        return self._pipeline.is_gluon

    @property
    def data(self) -> dict[str, Any]:
        """What the extension's passes have published. JSON that is added here is kept too."""
        return _diagnostics.stored_data(self._pipeline.metadata, self._extension)

    @property
    def passes_run(self) -> list[str]:
        """Triton's passes so far, as anchors."""
        return list(self._pipeline.stock.run)

    @property
    def arguments_may_overlap(self) -> bool:
        """A launch fact. If false, no pair that is given to `depend_on_overlap` shares memory."""
        definition = self._pipeline.job.snapshot.find(self._extension)
        if not definition or not definition.asks_of_overlap:
            raise GraftError('register the extension with launch_facts="overlap"')
        return self._pipeline.job.request.arguments_may_overlap

    def depend_on_overlap(self, pairs: Iterable[Sequence[int]]) -> None:
        """Says that the code depends on whether these pairs of arguments share memory.

        A number is a place among the kernel's pointers and descriptors, from 0. Each launch then
        tests the pairs, and runs the version of the kernel that was compiled for the answer.
        """
        fact = {"is_allowed": self.arguments_may_overlap, "pairs": []}
        for first, second in pairs:
            stored = self._pipeline.metadata.setdefault("graft", {}).setdefault("overlap", fact)
            if (pair := sorted((first, second))) not in stored["pairs"]:
                stored["pairs"].append(pair)

    def skip(self, anchor: Anchor, *, required: bool = True) -> None:
        """Leaves out Triton's passes that are still to come and match.

        An anchor without a number matches every occurrence. If `required`, it is an error that
        nothing matches.
        """
        self._pipeline.stock.skip(parse_anchors(anchor), self._extension if required else None)

    def set_options(self, **options: Any) -> None:
        """Changes options for the stages still to come, and in the kernel's metadata."""
        for name, value in options.items():
            check_choice("the option", name, sorted(vars(self.options)))
            object.__setattr__(self.options, name, value)
            self._pipeline.metadata[name] = value

    def warn(self, message: str, file: str | None = None, line: int | None = None) -> None:
        """Warns, now and when the kernel comes from the cache. By default at its first line."""
        self._store("warning", message, file, line)

    def remark(self, message: str, file: str | None = None, line: int | None = None) -> None:
        """As `warn`, but shown only under GRAFT_REMARKS."""
        self._store("remark", message, file, line)

    def _store(self, severity: str, message: str, file: str | None, line: int | None) -> None:
        if file is None:
            file, line = self._pipeline.line
        diagnostic = _diagnostics.make(self._extension, severity, message, file, line or 0)
        _diagnostics.store(self._pipeline.metadata, diagnostic)


def lacks_a_step(kernel: Any) -> bool:
    """Whether an extension failed on a compiled kernel, and let it go on with a warning."""
    return "failed" in getattr(kernel.metadata, "graft", {})


def kernel_data(kernel: Any, extension: str) -> dict[str, Any]:
    """What an extension published about a compiled kernel."""
    return dict(getattr(kernel.metadata, "graft", {}).get("data", {}).get(extension, {}))
