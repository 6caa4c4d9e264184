"""Reads the installed Triton's names, signatures and refusals."""

import ast
import dis
import enum
import functools
import hashlib
import importlib
import inspect
import itertools
import re
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import triton
from triton.backends.compiler import GPUTarget

ROOT = Path(triton.__file__).parent
# Gluon and the profiler promise no stability, and most tools are programs.
LEFT_OUT = re.compile(
    r"triton\.(experimental|profiler|_C|instrumentation|plugins|_compile_warmup|_test_runner|_internal_testing|_filecheck"
    r"|tools\.(?!tensor_descriptor|experimental_descriptor|mxfp|ragged_tma)"
    r"|backends\.\w+\.(?!compiler$|driver$))"
)
# Where Triton refuses a kernel, a decorator's arguments or a launch.
FRONT_END = (
    "language/*.py",
    "compiler/code_generator.py",
    "runtime/jit.py",
    "runtime/autotuner.py",
    "tools/tensor_descriptor.py",
)
# Triton passes these itself.
HIDDEN = {"self", "_builder", "_semantic", "_generator"}
SCALARS = (bool, int, float, str, type(None))


def _import(name: str) -> ModuleType:
    """Two tools import PyTorch, and need nothing of it until they are called."""
    if not name.startswith("triton.tools.") or "torch" in sys.modules:
        return importlib.import_module(name)
    sys.modules["torch"] = ModuleType("torch")
    try:
        return importlib.import_module(name)
    finally:
        del sys.modules["torch"]


def modules() -> Iterator[ModuleType]:
    for path in sorted(ROOT.rglob("*.py")):
        name = ".".join(path.relative_to(ROOT.parent).with_suffix("").parts)
        name = name.removesuffix(".__init__")
        if not LEFT_OUT.match(name):
            yield _import(name)


def function_of(value: Any) -> Any:
    """The Python function behind a jitted one, a static method and the like."""
    value = getattr(value, "__func__", value) if isinstance(value, staticmethod) else value
    return vars(value).get("fn", value) if is_jitted(value) else value


def is_jitted(value: Any) -> bool:
    return type(value).__name__ in ("JITFunction", "ConstexprFunction")


def constant(value: Any) -> str:
    """Source for a default. `...` stands for one that has no short spelling."""
    value = value.value if isinstance(value, triton.language.constexpr) else value
    if isinstance(value, triton.language.dtype | enum.Enum) or hasattr(type(value), "__members__"):
        return repr(str(value))
    if isinstance(value, tuple | list):
        return "(" + "".join(f"{constant(it)}," for it in value) + ")"
    is_path = isinstance(value, str) and "/" in value
    return repr(value) if isinstance(value, SCALARS) and not is_path else "..."


def signature(function: Any) -> str:
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:  # It is written in C++.
        return "value"
    words = []
    for it in (it for it in parameters if it.name not in HIDDEN):
        stars = {it.VAR_POSITIONAL: "*", it.VAR_KEYWORD: "**"}.get(it.kind, "")
        if it.kind is it.KEYWORD_ONLY and not any(word.startswith("*") for word in words):
            words.append("*")
        default = "" if it.default is it.empty else f"={constant(it.default)}"
        words.append(stars + it.name + default)
    return f"({', '.join(words)})"


def describe(value: Any) -> str:
    value = function_of(value)
    if inspect.isclass(value):
        return signature(value.__init__) if inspect.isfunction(value.__init__) else "value"
    if inspect.isfunction(value):
        return signature(value)
    if type(value).__module__ == "triton.knobs" and hasattr(value, "key"):
        return f"value {value.key}"
    text = constant(value) if isinstance(value, SCALARS) else "..."
    return "value" if text == "..." else f"value {text}"


def home_of(value: Any) -> str | None:
    """Where a function, class or module is defined. Other values have no home."""
    value = function_of(value)
    if inspect.ismodule(value):
        return value.__name__
    if inspect.isclass(value) or inspect.isfunction(value):
        return f"{value.__module__}.{value.__name__}"
    return None if type(value).__module__ not in ("typing", "__future__") else "typing"


@functools.cache
def _assigned(code: CodeType) -> list[str]:
    """The public attributes that a method, or a function inside it, gives to `self`."""
    inner = (it for it in code.co_consts if isinstance(it, CodeType) and "self" in it.co_freevars)
    return [name for it in inner for name in _assigned(it)] + [
        store.argval
        for owner, store in itertools.pairwise(dis.get_instructions(code))
        if store.opname == "STORE_ATTR" and owner.argrepr.endswith("self")
        if not store.argval.startswith("_")
    ]


def members(owner: type) -> Iterator[tuple[str, str]]:
    """A class's attributes, and those that its methods give to an instance."""
    for base in reversed(owner.__mro__):
        if base.__module__.startswith("triton"):
            for method in filter(inspect.isfunction, vars(base).values()):
                if method.__code__.co_filename.startswith(str(ROOT)):
                    yield from ((name, "value") for name in _assigned(method.__code__))
            yield from ((name, "value") for name in inspect.get_annotations(base))
            for name, value in vars(base).items():
                if not name.startswith("__"):
                    yield name, describe(value)


def names() -> dict[str, str]:
    """For each dotted name: a signature, "module", "value" or `=` and the name that it aliases."""
    found = {}
    for module in list(modules()):
        found[module.__name__] = "module"
        for name, value in vars(module).items():
            path, home = f"{module.__name__}.{name}", home_of(value)
            if name.startswith("__") or LEFT_OUT.match(path) and inspect.ismodule(value):
                continue
            if home not in (None, path) and home.rpartition(".")[0] != module.__name__:
                if home.startswith("triton"):
                    found[path] = f"={home}"
            elif not inspect.ismodule(value):
                found[path] = describe(value)
                if inspect.isclass(value):
                    found.update((f"{path}.{key}", it) for key, it in members(value))
    # Libraries' tests use this module, which cannot be imported without a GPU.
    found["triton._internal_testing"] = "module"
    for name in re.findall(r"(?m)^def (\w+)", (ROOT / "_internal_testing.py").read_text()):
        found[f"triton._internal_testing.{name}"] = "value"
    builder = triton._C.libtriton.ir.builder
    for name in (it for it in vars(builder) if not it.startswith("_")):
        found[f"triton._C.libtriton.ir.builder.{name}"] = "value"
    return dict(sorted(found.items()))


def options() -> dict[str, str]:
    """The options that a launch gets if it gives none."""
    found = {}
    for target in (GPUTarget("cuda", 90, 32), GPUTarget("hip", "gfx942", 64)):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            parsed = triton.compiler.make_backend(target).parse_options({})
        found.update((f"{target.backend}.{key}", constant(it)) for key, it in vars(parsed).items())
    return found


def variables() -> list[str]:
    """The environment variables that Triton's Python reads."""
    sources = (Path(it.__file__).read_text() for it in modules() if it.__file__)
    return sorted({name for it in sources for name in re.findall(r"[\"'](TRITON_\w+)", it)})


def _refusals(function: ast.AST) -> Iterator[tuple[ast.AST | None, list[ast.AST]]]:
    """The condition and the message of each assertion, raise and warning."""
    for parent in ast.walk(function):
        for node in ast.iter_child_nodes(parent):
            called = ast.unparse(node.value.func) if _is_call(node) else ""
            if isinstance(node, ast.Assert):
                yield node.test, [node.msg] if node.msg else []
            elif called.endswith("static_assert"):
                yield node.value.args[0], node.value.args[1:]
            elif (isinstance(node, ast.Raise) and node.exc) or "warn" in called:
                yield getattr(parent, "test", None), [node]


def _is_call(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:6] if text else ""


def refusals() -> dict[str, list[str]]:
    """For each function, digests of its refusals, as "condition:message"."""
    found: dict[str, list[str]] = {}
    for path in sorted(path for pattern in FRONT_END for path in ROOT.glob(pattern)):
        tree = ast.parse(path.read_text())
        bodies = [tree.body, *(it.body for it in tree.body if isinstance(it, ast.ClassDef))]
        for function in (it for body in bodies for it in body if isinstance(it, ast.FunctionDef)):
            for condition, message in _refusals(function):
                test = re.sub(r"\b(self|tl|core)\.", "", ast.unparse(condition or ast.Pass()))
                parts = (getattr(it, "value", None) for whole in message for it in ast.walk(whole))
                words = "".join(it for it in parts if isinstance(it, str))
                digests = f"{_digest(test if condition else '')}:{_digest(words)}"
                if digests != ":":  # An abstract method, or an error that is passed on.
                    found.setdefault(f"{path.stem}.{function.name}", []).append(digests)
    return found
