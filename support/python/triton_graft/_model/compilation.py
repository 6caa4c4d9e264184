"""What an extension's Python code sees of one compilation."""

from collections.abc import Iterable, Sequence
from typing import Any

from .._errors import GraftError
from . import diagnostics
from .function_options import FunctionOptions
from .parameters import Parameter, leaves_of
from .progress import Progress
from .steps import Anchor, check_choice, parse_anchors


class Compilation:
    """One kernel on its way through the compiler, as seen by one extension."""

    def __init__(self, progress: Progress, extension: str) -> None:
        self._progress = progress
        self._extension = extension

    @property
    def name(self) -> str:
        """The name of the kernel's function."""
        return self._progress.kernel

    @property
    def source(self) -> Any:
        """Triton's ASTSource, with the signature and constants; None for IR read from a file."""
        return self._progress.job.source

    @property
    def target(self) -> Any:
        """Triton's GPUTarget."""
        return self._progress.target

    @property
    def options(self) -> Any:
        """Triton's options, such as `num_warps`. Change them with `set_options`."""
        return self._progress.options

    @property
    def chosen_options(self) -> frozenset[str]:
        """The names of the options that the program gave. The others are the target's defaults."""
        return self._progress.job.request.chosen_options

    @property
    def is_gluon(self) -> bool:
        """Whether the kernel is written in Gluon."""
        return self._progress.is_gluon

    @property
    def is_from_inductor(self) -> bool:
        """Whether torch.compile has generated the kernel. False for one that a person wrote."""
        return self._progress.job.request.is_from_inductor

    @property
    def is_flagged(self) -> bool:
        """Whether a builtin has called `Builder.flag` or `Builder.op` for this extension."""
        return self._extension in self._progress.flagged

    @property
    def ir(self) -> str:
        """The kernel's IR as it is now. It is empty at "start", before the front end has run."""
        return "" if self._progress.ir is None else str(self._progress.ir)

    @property
    def data(self) -> dict[str, Any]:
        """What the extension's passes have published. JSON that is added here is kept too."""
        return diagnostics.stored_data(self._progress.metadata, self._extension)

    @property
    def remedy(self) -> Any:
        """What the extension's rescuer has chosen, or is trying. None until Triton has failed."""
        return self._progress.job.remedies.get(self._extension)

    @property
    def passes_run(self) -> list[str]:
        """Triton's passes so far, as anchors."""
        return list(self._progress.stock.run)

    @property
    def parameters(self) -> list[Parameter]:
        """The parameters that have a value at run time. A tuple's items are `pair[0]` and so on."""
        return [leaf.parameter for leaf in leaves_of(self.source)] if self.source else []

    def _require_fact(self, fact: str) -> None:
        definition = self._progress.job.snapshot.find(self._extension)
        if not definition or fact not in definition.launch_facts:
            raise GraftError(f'register the extension with launch_facts="{fact}"')

    def _read_fact(self, fact: str, name: str) -> int:
        self._require_fact(fact)
        names = [leaf.parameter.name for leaf in self._progress.job.leaves]
        check_choice("the parameter", name, names)
        return self._progress.read_fact(names.index(name), fact)

    def divisibility(self, parameter: str) -> int:
        """A launch fact: a power of two, up to 16, that divides an integer or an address."""
        return self._read_fact("divisibility", parameter) or 1

    def may_be_large(self, parameter: str) -> bool:
        """A launch fact. If false, the allocation behind a pointer is smaller than 2 GiB."""
        return bool(self._read_fact("large", parameter))

    @property
    def arguments_may_overlap(self) -> bool:
        """A launch fact. If false, no pair that is given to `depend_on_overlap` shares memory.

        If the extension never calls that, no two arguments do.
        """
        self._require_fact("overlap")
        return self._progress.read_overlap(self._extension)

    def depend_on_overlap(self, pairs: Iterable[Sequence[int]]) -> None:
        """Says that the code depends on whether these pairs of arguments share memory.

        A number is a place among the kernel's pointers and descriptors, from 0. Each launch then
        tests the pairs, and runs the version of the kernel that was compiled for the answer.
        """
        self._require_fact("overlap")
        given = [list(pair) for pair in pairs]
        if self.source:
            count = sum(it.is_pointer or it.is_descriptor for it in leaves_of(self.source))
            for pair in given:
                if len(pair) != 2 or not all(place in range(count) for place in pair):
                    raise GraftError(f"{pair} is no pair of places among {count} pointers")
        self._progress.depend_on_pairs(self._extension, given)

    def skip(self, anchor: Anchor, *, required: bool = True) -> None:
        """Leaves out Triton's passes that are still to come and match.

        An anchor without a number matches every occurrence. If `required`, it is an error that
        nothing matches.
        """
        self._progress.stock.skip(parse_anchors(anchor), self._extension if required else None)

    def set_options(self, **options: Any) -> None:
        """Changes options for the stages still to come, and in the kernel's metadata."""
        for name, value in options.items():
            check_choice("the option", name, sorted(vars(self.options)))
            object.__setattr__(self.options, name, value)
            self._progress.metadata[name] = value

    @property
    def function_options(self) -> dict[str, dict[str, int]]:
        """What `set_function_options` has been given so far, by the function's name."""
        return {name: dict(it.values) for name, it in self._progress.function_options.items()}

    def set_function_options(self, names: str | Iterable[str], **options: int) -> None:
        """Has Triton's ttgir stage compile some functions with another `num_warps` or `num_stages`.

        Call it from a hook at "source" or "ttir". The names are those in the IR, of private
        `noinline` functions that neither take nor return a block. A pass at "ttgir" must move a
        function that has other warps than its caller into a partition of `ttg.warp_specialize`.
        """
        if self._progress.hook_point not in ("source", "ttir"):
            raise GraftError('only a hook at "source" or "ttir" can set a function\'s options')
        if self.is_gluon:
            raise GraftError("Gluon's functions cannot have options, since they name their layouts")
        chosen = self._progress.function_options
        for name in [names] if isinstance(names, str) else names:
            earlier = chosen[name].values if name in chosen else {}
            chosen[name] = FunctionOptions(self._extension, {**earlier, **options})

    def warn(self, message: str, file: str | None = None, line: int | None = None) -> None:
        """Warns, now and when the kernel comes from the cache. By default at its first line."""
        self._store("warning", message, file, line)

    def remark(self, message: str, file: str | None = None, line: int | None = None) -> None:
        """As `warn`, but shown only under GRAFT_REMARKS."""
        self._store("remark", message, file, line)

    def _store(self, severity: str, message: str, file: str | None, line: int | None) -> None:
        if file is None:
            file, line = self._progress.line
        diagnostic = diagnostics.make(self._extension, severity, message, file, line or 0)
        diagnostics.store(self._progress.metadata, diagnostic)


def lacks_a_step(kernel: Any) -> bool:
    """Whether an extension failed on a compiled kernel, and let it go on with a warning."""
    return "failed" in getattr(kernel.metadata, "graft", {})


def kernel_data(kernel: Any, extension: str) -> dict[str, Any]:
    """What an extension published about a compiled kernel."""
    return dict(getattr(kernel.metadata, "graft", {}).get("data", {}).get(extension, {}))
