"""Notes what each Python process of a suite does with Triton. It starts as `sitecustomize`."""

from __future__ import annotations

import atexit
import functools
import importlib.machinery
import importlib.util
import json
import os
import sys
import threading
from pathlib import Path
from types import ModuleType
from typing import Any, Callable  # noqa: UP035

from . import exceptions

#: It is in the environment, so that a test's subprocesses know whom they work for.
TEST = "GRAFT_COMPARE_TEST"
SETTINGS = json.loads(Path(os.environ["GRAFT_COMPARE_SETTINGS"]).read_text())

_LENT = os.environ.get("GRAFT_EXTENSIONS")
_MAX_ERRORS, _MAX_SAMPLED = 40, 300
_noted: set[tuple[str, str, str]] = set()
_errors: list[BaseException] = []
_thread = threading.local()
_sampled = 0
_latest = ""
#: What has been noted of this test's launches.
launches: list[dict[str, Any]] = []
#: The file that names the kernel launched last, for a crash to be laid at its door.
latest_launch: int | None = None


def log_path(suffix: str) -> Path:
    return Path(SETTINGS["logs"], f"{SETTINGS['name']}-{os.getpid()}{suffix}")


def log(suffix: str, **event: Any) -> None:
    try:
        with log_path(suffix).open("a") as file:
            file.write(json.dumps(event) + "\n")
    except OSError:  # The process has outlived the run, or has given up its rights.
        pass


def note(**event: Any) -> None:
    log(".seen", test=os.environ.get(TEST, ""), **event)
    if "launched" in event or "sampled" in event:
        launches.append(event)


def _note_once(what: str, kernel: str) -> None:
    if (entry := (os.environ.get(TEST, ""), what, kernel)) not in _noted:
        _noted.add(entry)
        is_fixture = os.environ.get("PYTEST_CURRENT_TEST", "").endswith(("(setup)", "(teardown)"))
        note(**{what: kernel}, is_fixture=is_fixture)


def kernel_name(function: Any) -> str:
    """FILE::NAME, the same in both environments. Inductor's files have random names."""
    while hasattr(function, "fn"):
        function = function.fn
    name = getattr(function, "__qualname__", None) or getattr(function, "__name__", "kernel")
    code = getattr(function, "__code__", None)
    if code is None or (function.__module__ or "").startswith("torch._inductor.runtime"):
        return f"::{name}"
    file = code.co_filename
    is_installed = "-packages/" in file
    file = file.rpartition("-packages/")[2] if is_installed else os.path.abspath(file)
    if not is_installed:
        inside = SETTINGS["folder"].rstrip("/") + "/"
        file = file[len(inside) :] if file.startswith(inside) else os.path.basename(file)
    return f"{file}::{name}"


def _launch(kernel: Any, run: Any, args: Any, kwargs: Any) -> Any:
    global _latest, _sampled
    # An autotuner's trials are part of one launch.
    if getattr(_thread, "is_launching", False) or kwargs.get("warmup"):
        return run(*args, **kwargs)
    name = getattr(kernel, "inductor_meta", {}).get("kernel_name")
    name = f"::{name}" if name else kernel_name(kernel)
    _note_once("launched", name)
    if latest_launch is not None and name != _latest:
        _latest = name
        os.pwrite(latest_launch, f"{name}\n".encode(errors="replace"), 0)
    _thread.is_launching = True
    try:
        if not SETTINGS["closely"] or _sampled >= _MAX_SAMPLED:
            return run(*args, **kwargs)
        from . import samples

        _sampled += 1
        tensors = [*args, *(kwargs[each] for each in sorted(kwargs))]
        before = samples.copies(tensors)
        result = run(*args, **kwargs)
        note(sampled=name, outputs=samples.summaries(before, samples.copies(tensors)))
        return result
    finally:
        _thread.is_launching = False


def _run(stock: Any, kernel: Any, /, *args: Any, **kwargs: Any) -> Any:
    return _launch(kernel, functools.partial(stock, kernel), args, kwargs)


def _wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    """A Triton or a PyTorch that lacks the method goes unobserved there."""
    if stock := getattr(owner, name, None):

        @functools.wraps(stock)
        def method(*args: Any, **kwargs: Any) -> Any:
            return wrapper(stock, *args, **kwargs)

        setattr(owner, name, method)


def _watch_compiled_kernels(module: ModuleType) -> None:
    def init(stock: Any, kernel: Any, /, *args: Any, **kwargs: Any) -> None:
        stock(kernel, *args, **kwargs)
        _note_once("compiled", getattr(kernel, "name", ""))

    def runner(stock: Any, kernel: Any, grid: Any) -> Any:
        run, function = stock(kernel, grid), getattr(kernel.src, "fn", None)
        return lambda *args, **kwargs: _launch(function, run, args, kwargs)

    _wrap(getattr(module, "CompiledKernel", None), "__init__", init)
    _wrap(getattr(module, "CompiledKernel", None), "__getitem__", runner)


def _watch_errors(module: ModuleType) -> None:
    def init(stock: Any, error: BaseException, /, *args: Any, **kwargs: Any) -> None:
        stock(error, *args, **kwargs)
        if len(_errors) < _MAX_ERRORS:
            _errors.append(error)

    _wrap(getattr(module, "CompilationError", None), "__init__", init)


def _look_closely(triton: ModuleType) -> None:
    if SETTINGS["closely"]:
        from . import outlines, passes

        outlines.watch(lambda kernel, each: note(outlined=kernel_name(kernel), outline=each))
        passes.watch(functools.partial(_note_once, "pass"), SETTINGS["without"])


def _hide_from_dynamo(module: ModuleType) -> None:
    """Or it would compile these wrappers, where a launch follows a graph break."""
    from . import samples

    functions = [each for scope in (globals(), vars(samples)) for each in scope.values()]
    codes = [each.__code__ for each in functions if type(each) is type(_hide_from_dynamo)]
    for code in codes if hasattr(module, "skip_code") else ():
        module.skip_code(code)
        codes += [each for each in code.co_consts if type(each) is type(code)]


def _watch_runs_of(name: str) -> Callable[[ModuleType], None]:
    return lambda module: _wrap(getattr(module, name, None), "run", _run)


_ON_IMPORT = {
    "triton": _look_closely,
    "triton.compiler.compiler": _watch_compiled_kernels,
    "triton.compiler.errors": _watch_errors,
    "triton.runtime.jit": _watch_runs_of("JITFunction"),
    "triton.runtime.autotuner": _watch_runs_of("Autotuner"),
    "triton.runtime.interpreter": _watch_runs_of("InterpretedFunction"),
    "torch._inductor.runtime.triton_heuristics": _watch_runs_of("CachingAutotuner"),
    "torch._dynamo.eval_frame": _hide_from_dynamo,
}


class _Finder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in _ON_IMPORT and not name.startswith("triton."):
            return None
        if name == "triton" and _LENT:  # It is read now, and a conftest.py may have cleared it.
            os.environ.setdefault("GRAFT_EXTENSIONS", _LENT)
        others = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (
            each.find_spec(name, path, target) for each in others if hasattr(each, "find_spec")
        )
        spec: Any = next(filter(None, specs), None)
        if not spec:
            _note_once("lacks", name)
        elif spec.loader and name in _ON_IMPORT:
            execute = spec.loader.exec_module

            def execute_and_watch(module: ModuleType) -> None:
                execute(module)
                _ON_IMPORT[name](module)

            spec.loader.exec_module = execute_and_watch
        return spec


def end_test() -> None:
    """Notes the front end's errors, since whoever caught one may fail later without naming it."""
    global _sampled, _latest
    inner = {id(each.__cause__ or each.__context__) for each in _errors}
    for error in _errors:
        if id(error) not in inner and error.__traceback__:
            note(raised=exceptions.chains(error)[0])
    _errors.clear()
    launches.clear()
    _sampled, _latest = 0, ""


def start(folder: str) -> None:
    """`folder` holds the `sitecustomize` that calls this, which may hide the environment's own."""
    stock_hook = sys.excepthook

    def on_uncaught(kind: Any, error: BaseException, traceback: Any) -> None:
        _errors.append(error)
        stock_hook(kind, error, traceback)

    if not any(isinstance(each, _Finder) for each in sys.meta_path):
        sys.meta_path.insert(0, _Finder())
        sys.excepthook = on_uncaught
        atexit.register(end_test)
        # A .pth file may have imported these.
        for name in _ON_IMPORT.keys() & sys.modules.keys():
            _ON_IMPORT[name](sys.modules[name])
    later = sys.path[sys.path.index(folder) + 1 :] if folder in sys.path else []
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", later)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))
