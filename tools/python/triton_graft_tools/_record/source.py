"""Writes a kernel, with all that it refers to, as one module that stands alone."""

import ast
import builtins
import contextlib
import copy
import dataclasses
import enum
import inspect
import math
import sys
import textwrap
from types import ModuleType
from typing import Any

import triton
import triton.language as tl
from triton import JITFunction

_ABSENT: Any = object()
#: Replaying imports these, where it copies from any other package.
_GRAFT_PREFIX = "triton_graft"


class Unsupported(Exception):
    """The kernel depends on something that a trace cannot hold."""


def _is_imported(module: str) -> bool:
    package = module.partition(".")[0]
    is_graft = package.startswith(_GRAFT_PREFIX)
    return package in ("triton", "numpy") or package in sys.stdlib_module_names or is_graft


def _scope_of(definition: Any) -> dict[str, Any]:
    if inspect.isclass(definition):
        return vars(sys.modules[definition.__module__])
    scope = dict(definition.__globals__)
    for name, cell in zip(definition.__code__.co_freevars, definition.__closure__ or ()):
        with contextlib.suppress(ValueError):
            scope[name] = cell.cell_contents
    return scope


def _local_names(tree: ast.AST) -> set[str]:
    names = {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
    return names | {
        node.id
        for node in ast.walk(tree)
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load)
    }


def _definition_line(definition: Any) -> tuple[str, int]:
    with contextlib.suppress(OSError, TypeError, StopIteration):
        lines, first = inspect.getsourcelines(definition)
        offset = next(i for i, line in enumerate(lines) if line.lstrip().startswith("def "))
        return inspect.getfile(definition), first + offset
    return "", 0


class Bundle:
    """The module. Definitions keep their lines, so that errors can be traced back."""

    def __init__(self) -> None:
        self._imports = {"import triton", "import triton.language as tl"}
        self._blocks: list[tuple[str, tuple[str, int] | None]] = []
        #: Holds the values as well, so that their ids stay theirs.
        self._names: dict[Any, tuple[str, Any]] = {
            id(triton): ("triton", triton),
            id(tl): ("tl", tl),
        }
        self._taken = {"triton", "tl"}

    def copy(self) -> "Bundle":
        other = Bundle()
        vars(other).update({name: copy.copy(value) for name, value in vars(self).items()})
        return other

    def require(self, module: str) -> None:
        """Has replaying import an extension that the source need not name."""
        self._imports.add(f"__import__({module!r})")

    def text(self) -> tuple[str, list[tuple[int, str, int]]]:
        """The source, and for each function its line there, its file and its line in that."""
        text, lines = "\n".join(sorted(self._imports)) + "\n", []
        for block, origin in self._blocks:
            text += "\n\n"
            if origin:
                lines.append((text.count("\n") + 2, *origin))
            text += block.rstrip() + "\n"
        return text, lines

    def _claim(self, key: Any, value: Any, wanted: str, avoid: set[str]) -> str:
        name, number = wanted, 1
        while name in self._taken or name in avoid or hasattr(builtins, name):
            number += 1
            name = f"{wanted}_{number}"
        self._taken.add(name)
        self._names[key] = name, value
        return name

    def name(self, value: Any, wanted: str, avoid: frozenset[str] | set[str] = frozenset()) -> str:
        """A global that holds `value`, and is none of the caller's locals in `avoid`."""
        while isinstance(value, triton.runtime.KernelInterface) and not hasattr(value, "src"):
            value = value.fn
        is_definition = isinstance(value, ModuleType) or (
            callable(value) and not isinstance(value, (tl.constexpr, tl.dtype))
        )
        key = id(value) if is_definition else (wanted, id(value))
        if key in self._names:
            known = self._names[key][0]
            if known not in avoid:
                return known
            alias = self._claim((key, len(self._taken)), value, wanted, set(avoid))
            self._blocks.append((f"{alias} = {known}", None))
            return alias
        name = self._claim(key, value, wanted, set(avoid))
        if not is_definition:
            self._blocks.append((f"{name} = {self.expression(value)}", None))
        elif not self._add_import(value, name):
            self._add_definition(value, name)
        return name

    def _add_import(self, value: Any, name: str) -> bool:
        if isinstance(value, ModuleType):
            if not _is_imported(value.__name__):
                raise Unsupported(f"it uses the module {value.__name__} as a value")
            package, _, own = value.__name__.rpartition(".")
        else:
            home = getattr(value, "__module__", None) or ""
            own = getattr(value, "__name__", "")
            # A compatibility shim has no public home but the one that it was put in.
            homes = ["triton.language", "triton", home] if _is_imported(home) else []
            found = (each for each in homes if getattr(sys.modules.get(each), own, None) is value)
            if not (package := next(found, "")):
                return False
        statement = f"from {package} import {own}" if package else f"import {own}"
        self._imports.add(statement if name == own else f"{statement} as {name}")
        return True

    def _decorator(self, function: Any) -> str:
        if not isinstance(function, JITFunction):
            return "@triton.constexpr_function"
        owner = "triton"
        if type(function).__name__.startswith("Gluon"):
            owner = self.name(sys.modules["triton.experimental.gluon"], "gluon")
        return f"@{owner}.jit" + ("(noinline=True)" if function.noinline else "")

    def _add_definition(self, value: Any, name: str) -> None:
        if inspect.isclass(value) and issubclass(value, enum.Enum):
            base = "IntEnum" if issubclass(value, int) else "Enum"
            members = {member.name: member.value for member in value}
            maker = self.name(getattr(enum, base), base)
            self._blocks.append((f"{name} = {maker}({name!r}, {self.expression(members)})", None))
        elif inspect.isclass(value) and hasattr(value, "_fields"):
            maker = self.name(sys.modules["collections"].namedtuple, "namedtuple")
            self._blocks.append((f"{name} = {maker}({name!r}, {value._fields!r})", None))
        elif hasattr(value, "src") and hasattr(value, "fn"):
            body = self._rewrite(value.src, _scope_of(value.fn), name)
            self._blocks.append((f"{self._decorator(value)}\n{body}", _definition_line(value.fn)))
        else:
            plain = value if inspect.isclass(value) else inspect.unwrap(value)
            try:
                source, scope = textwrap.dedent(inspect.getsource(plain)), _scope_of(plain)
            except (OSError, TypeError, AttributeError):
                raise Unsupported(f"the source of {name} is not available") from None
            if getattr(plain, "__name__", "") == "<lambda>":
                raise Unsupported(f"{name} is a lambda")
            self._blocks.append((self._rewrite(source, scope, name), None))

    def _rewrite(self, source: str, scope: dict[str, Any], name: str) -> str:
        """`source`, defining `name`, with each global replaced by this module's name for it."""
        definition: Any = ast.parse(source).body[0]
        local = _local_names(definition)
        lines = [line.encode() for line in source.split("\n")]
        edits: list[tuple[int, int, int, str]] = []

        def resolve(node: ast.AST, hidden: set[str]) -> Any:
            if isinstance(node, ast.Name):
                return _ABSENT if node.id in hidden else scope.get(node.id, _ABSENT)
            if isinstance(node, ast.Attribute) and node.lineno == node.end_lineno:
                owner = resolve(node.value, hidden)
                if isinstance(owner, ModuleType) and not _is_imported(owner.__name__):
                    return getattr(owner, node.attr, _ABSENT)
            return _ABSENT

        def visit(node: Any, hidden: set[str]) -> None:
            if (value := resolve(node, hidden)) is not _ABSENT:
                wanted = node.id if isinstance(node, ast.Name) else node.attr
                known = self.name(value, wanted, hidden)
                edits.append((node.lineno - 1, node.col_offset, node.end_col_offset, known))
                return
            for child in ast.iter_child_nodes(node):
                # Defaults are looked up outside the function.
                visit(child, set() if node is getattr(definition, "args", None) else hidden)

        visit(definition, local)
        head = lines[definition.lineno - 1]
        start = head.index(definition.name.encode(), head.index(b" "))
        edits.append((definition.lineno - 1, start, start + len(definition.name.encode()), name))
        for line, start, end, text in sorted(edits, reverse=True):
            lines[line] = lines[line][:start] + text.encode() + lines[line][end:]
        return b"\n".join(lines).decode()

    def expression(self, value: Any) -> str:
        """Python that gives `value` in this module."""
        if isinstance(value, enum.Enum) or hasattr(type(value), "__members__"):
            if type(value) is tl.PropagateNan:
                return f"tl.PropagateNan.{value.name}"
            return f"{self.name(type(value), type(value).__name__)}.{value.name}"
        if isinstance(value, float):
            return repr(float(value)) if math.isfinite(value) else f"float('{value}')"
        if value is None or type(value) in (bool, int, str, bytes):
            return repr(value)
        if isinstance(value, tl.constexpr):
            return f"tl.constexpr({self.expression(value.value)})"
        if isinstance(value, tl.pointer_type):
            return f"tl.pointer_type({self.expression(value.element_ty)})"
        if type(value) is tl.dtype:
            return f"tl.dtype({value.name!r})"
        if isinstance(value, (tuple, list, tl.tuple)):
            items = "".join(f"{self.expression(item)}, " for item in value)
            if hasattr(value, "_fields"):
                return f"{self.name(type(value), type(value).__name__)}({items})"
            return f"[{items[:-2]}]" if isinstance(value, list) else f"({items[:-1]})"
        if isinstance(value, dict):
            pairs = (f"{self.expression(k)}: {self.expression(v)}" for k, v in value.items())
            return "{" + ", ".join(pairs) + "}"
        if dataclasses.is_dataclass(value) and not inspect.isclass(value):
            fields = ", ".join(
                f"{field.name}={self.expression(getattr(value, field.name))}"
                for field in dataclasses.fields(value)
                if field.init
            )
            return f"{self.name(type(value), type(value).__name__)}({fields})"
        if type(value).__module__ == "numpy" and getattr(value, "ndim", 1) == 0:
            return self.expression(value.item())
        if callable(value) and getattr(value, "__name__", "").isidentifier():
            return self.name(value, value.__name__)
        raise Unsupported(f"it refers to a value of type {type(value).__name__}")
