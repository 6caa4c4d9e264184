"""Describes a compilation, so that it can be repeated."""

import functools
import sys
from collections.abc import Container, Iterator
from typing import Any

import triton

from triton_graft import launches

from .. import _installed
from .._portable.trace import Record, digest
from .memory import is_aligned
from .source import Bundle, Unsupported

#: Options that a program chooses. The others follow from the target or the installation.
_OPTIONS = (
    "debug",
    "enable_fp_fusion",
    "enable_reflect_ftz",
    "kpack",
    "launch_cooperative_grid",
    "launch_pdl",
    "matrix_instr_nonkdim",
    "maxnreg",
    "num_ctas",
    "num_stages",
    "num_warps",
    "ptx_options",
    "sanitize_overflow",
    "waves_per_eu",
)
_GPU_BACKENDS = ("cuda", "hip")
_NOT_IDENTITY = ("lines", "file", "line")


def is_gpu(target: Any) -> bool:
    return target.backend in _GPU_BACKENDS


def is_gluon(function: Any) -> bool:
    return type(function).__name__.startswith("Gluon")


def chosen_among(options: dict[str, Any]) -> dict[str, Any]:
    names = (*_OPTIONS, *launches.added_options())
    return {name: options[name] for name in names if options.get(name) is not None}


def _module_of(extension: str, option: str) -> str:
    if extension not in _installed.extensions():
        raise Unsupported(f"its option {option} belongs to {extension}, which is not installed")
    return _installed.extensions()[extension]


@functools.lru_cache(maxsize=64)
def _bundle(function: Any, source: str) -> Bundle:
    bundle = Bundle()
    bundle.name(function, function.__name__)
    return bundle


def _encode_type(kind: Any) -> Any:
    if not isinstance(kind, tuple):
        return kind
    return {"items": list(map(_encode_type, kind)), "fields": getattr(kind, "_fields", None)}


def signature_of(source: Any) -> dict[str, Any]:
    return {name: source.signature.get(name, "constexpr") for name in source.fn.arg_names}


def _alignments(source: Any, arguments: dict[str, Any]) -> dict[tuple[int, ...], Any]:
    """What a GPU's back end would have specialised on. The CPU's does not."""

    def aligned(path: tuple[int, ...], kind: Any, value: Any) -> Iterator[tuple[int, ...]]:
        if isinstance(kind, tuple):
            for index, (each, item) in enumerate(zip(kind, value)):
                yield from aligned((*path, index), each, item)
        elif kind != "constexpr" and path not in source.constants and is_aligned(value):
            yield path

    return {
        path: [["tt.divisibility", 16]]
        for parameter, (name, kind) in zip(source.fn.params, signature_of(source).items())
        if not (parameter.do_not_specialize or parameter.do_not_specialize_on_alignment)
        for path in aligned((parameter.num,), kind, arguments[name])
    }


class Recipe:
    """What is needed to compile a kernel again."""

    def __init__(
        self,
        source: Any,
        target: Any,
        options: dict[str, Any],
        chosen: frozenset[str],
        arguments: dict[str, Any],
    ) -> None:
        if not hasattr(source, "fn"):
            raise Unsupported("it was compiled from an IR file")
        self._source, self._target = source, target
        self._attributes = source.attrs if is_gpu(target) else _alignments(source, arguments)
        self._options = chosen_among(options)
        if "num_stages" not in chosen:
            self._options.pop("num_stages", None)  # Each target has its own default.
        self._precision = options.get("default_dot_input_precision")

    def describe(
        self, settings: dict[str, Any] | None = None, tuned: Container[str] = ()
    ) -> tuple[str, Record, str]:
        """The kernel's id, record and source, with an autotuner's `settings` if given.

        `tuned` names all that any of the autotuner's choices sets.
        """
        function, settings = self._source.fn, settings or {}
        bundle = _bundle(function, function.src).copy()
        constants = dict(self._source.constants)
        for index, name in enumerate(function.arg_names):
            if name in settings and function.params[index].is_constexpr:
                constants[(index,)] = settings[name]
        options = {**self._options, **chosen_among(settings)}
        for name, owner in launches.added_options().items():
            if name in tuned and name not in settings:
                options.pop(name, None)
            if name in options:
                bundle.require(_module_of(owner, name))
        name = bundle.name(function, function.__name__)
        expressions = [[path, bundle.expression(constants[path])] for path in sorted(constants)]
        text, lines = bundle.text()
        _, file, line = _line_of(name, text, lines)
        record = {
            "name": function.__name__,
            "function": name,
            "source": digest(text),
            "lines": lines,
            "file": file,
            "line": line,
            "gluon": is_gluon(function),
            "signature": {k: _encode_type(v) for k, v in signature_of(self._source).items()},
            "constants": expressions,
            "attributes": sorted([path, each] for path, each in self._attributes.items() if each),
            "options": options,
            "dot_precision": self._precision,
            "target": vars(self._target),
            "triton": triton.__version__,
            "extensions": extensions_on(),
        }
        return digest({k: v for k, v in record.items() if k not in _NOT_IDENTITY}), record, text


def _line_of(name: str, text: str, lines: list[tuple[int, str, int]]) -> tuple[int, str, int]:
    rows = text.split("\n")
    return next(each for each in lines if rows[each[0] - 1].startswith(f"def {name}("))


def extensions_on() -> list[str]:
    modules = {name: sys.modules.get(module) for name, module in _installed.extensions().items()}
    return sorted(
        name
        for name, module in modules.items()
        if module and getattr(getattr(module, "extension", None), "enabled", True)
    )
