"""The means by which an extension emits code into a kernel."""

import ast
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, Protocol

import triton.language as tl

from ..._errors import GraftError
from ..._model.hidden import HiddenArgument
from ..._model.snapshot import pinned
from . import generators, notes, placeholders, values
from .placeholders import Region


class _Extension(Protocol):
    name: str

    @property
    def enabled(self) -> bool: ...


def _name_if_on(extension: _Extension) -> str:
    if isinstance(extension, str):
        raise GraftError(f"pass the extension that `register` returned, not the name {extension!r}")
    if not extension.enabled:
        raise GraftError(f"this needs the extension {extension.name!r}, which is off")
    return extension.name


class Builder:
    """Emits code into the kernel that is being compiled, on any release."""

    def __init__(self, generator: Any) -> None:
        self._generator = generator

    @property
    def lines(self) -> list[tuple[str, int]]:
        """The file and line that are being compiled, then those of each call that led there."""
        at_work = generators.at_work()
        return [(it.file_name, it.begin_line + getattr(it.cur_node, "lineno", 1)) for it in at_work]

    @property
    def options(self) -> Any:
        """Triton's options for the kernel, such as `num_warps`."""
        return self._generator.builder.options

    @property
    def parameter_types(self) -> dict[str, Any]:
        """The type of each of the kernel's parameters, by name."""
        kernel = generators.at_work()[-1]
        return dict(zip(kernel.jit_fn.arg_names, kernel.prototype.arg_types))

    def call(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Calls a `@triton.jit` function, or a builtin such as `tl.arange` or `x.__add__`."""
        return generators.call(self._generator, function, *args, **kwargs)

    def tensor(self, value: Any) -> tl.tensor:
        """Makes a Python number into one of Triton's scalars; tensors stay as they are."""
        return self.call(tl.core.to_tensor, value)

    def _run_time(self, given: Sequence[Any]) -> list[Any]:
        return [each if values.is_run_time(each) else self.tensor(each) for each in given]

    def flag(self, extension: _Extension) -> None:
        """Makes `Compilation.is_flagged` true for this kernel and extension.

        It is an error if the extension is off, since its passes would then not run.
        """
        notes.flag(self._generator, _name_if_on(extension))

    def data(self, extension: _Extension) -> dict[str, Any]:
        """The JSON that the extension's `Compilation.data` starts from.

        Triton visits a loop's body more than once, so add to it in a way that can be repeated.
        """
        return notes.data_of(self._generator.module).setdefault(_name_if_on(extension), {})

    def mark(self, value: tl.tensor, attribute: str) -> None:
        """Sets an attribute, such as "mine.hint", to true on the op that gives `value`."""
        value.handle.set_attr(attribute, self._generator.builder.get_bool_attr(True))

    def argument(self, hidden: HiddenArgument) -> tl.tensor:
        """Gives the kernel a hidden argument, if it lacks it, and returns the value."""
        if (snapshot := pinned.get()) and not snapshot.find(hidden.extension):
            raise GraftError(f"this needs the extension {hidden.extension!r}, which is off")
        kind = tl.dtype(hidden.dtype_name)
        kind = tl.pointer_type(kind) if hidden.type.startswith("*") else kind
        name = {"name": hidden.full_name}
        return placeholders.emit(self._generator, "graft.argument", [], [kind], name)[0]

    def op(
        self,
        extension: _Extension,
        name: str,
        operands: Sequence[Any],
        results: Sequence[Any],
        attributes: Mapping[str, Any] | None = None,
        writes: Sequence[int] = (),
        regions: Sequence[Region] = (),
    ) -> list[Any]:
        """Emits an op of the extension's dialect, which a pass at "source" must lower.

        `results` are types, such as `x.type`. `writes` lists the pointers and descriptors among
        the operands that the op writes through, for torch.compile's analysis, in which all count as
        read. A `Composite` counts as its parts, among the operands and the results. The kernel is
        flagged for the extension.
        """
        if not extension.enabled:
            raise GraftError(f"{name} needs the extension {extension.name!r}, which is off")
        self.flag(extension)
        operands = self._run_time(operands)
        accesses = placeholders.accesses_of(name, operands, writes)
        handles = values.handles(operands) + placeholders.operands_for(regions)
        return placeholders.emit(self._generator, name, handles, results, attributes, accesses)

    def region(
        self,
        terminator: str,
        build: Callable[..., Sequence[Any] | None],
        like: Sequence[Any] = (),
    ) -> Region:
        """Makes a region of one block for `op`, out of what `build(*arguments)` emits.

        The block has an argument of the type of each value in `like`; name there the values that
        the arguments may hold, for torch.compile's analysis. The block ends in the op `terminator`,
        whose operands are the values that `build` returns. It may use values from outside.
        """
        return placeholders.region(
            self._generator,
            terminator,
            lambda *arguments: self._run_time(build(*arguments) or ()),
            self._run_time(like),
        )

    @property
    def variables(self) -> Mapping[str, Any]:
        """The local variables of the function that is being compiled."""
        return MappingProxyType(self._generator.lscope)

    def evaluate(self, expression: ast.expr) -> Any:
        """Compiles an expression here, and returns its value."""
        return self._generator.visit(expression)

    def execute(self, statements: Sequence[ast.stmt]) -> None:
        """Compiles statements here."""
        self._generator.visit_compound_statement(list(statements))

    def assign(self, target: str | ast.expr, value: Any) -> None:
        """Gives a value to a variable, or to the left side of an assignment."""
        node = ast.Name(target, ast.Store()) if isinstance(target, str) else target
        self._generator.assignTarget(node, values.wrapped(value))


def current_builder() -> Builder | None:
    """That of the function that this thread is compiling; None in the interpreter and elsewhere."""
    return next(map(Builder, generators.at_work()), None)
