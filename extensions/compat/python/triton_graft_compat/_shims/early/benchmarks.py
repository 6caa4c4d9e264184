"""Old arguments of `triton.testing`."""

from collections.abc import Callable
from typing import Any

from triton import testing

from ... import _early_catalog, _report

_MODES = ("min", "max", "mean", "median", "all")


def _do_bench(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    if len(args) > 5 and isinstance(args[5], bool):  # Flags stood before return_mode.
        _report.warn("do_bench's old order of arguments", _early_catalog.BENCH_ORDER)
        args = (*args[:5], *(it for it in args[5:] if it in _MODES))
    for name in kwargs.keys() & _early_catalog.BENCH_OPTIONS:
        _report.warn(f"do_bench({name}=)", _early_catalog.BENCH_OPTION)
        del kwargs[name]
    if "percentiles" in kwargs:
        _report.warn("do_bench(percentiles=)", _early_catalog.BENCH_PERCENTILES)
        if wanted := kwargs.pop("percentiles"):
            times = original(*args, quantiles=wanted, **kwargs)
            return tuple(times) if len(wanted) > 1 else (times,)
    return original(*args, **kwargs)


def _do_bench_cudagraph(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    if len(args) == 4 and isinstance(args[3], str):
        _report.warn("do_bench_cudagraph's old order of arguments", _early_catalog.BENCH_ORDER)
        return original(*args[:3], return_mode=args[3], **kwargs)
    return original(*args, **kwargs)


def _benchmark(original: Callable[..., None], /, *args: Any, **kwargs: Any) -> None:
    if "color" in kwargs:  # No release ever read it.
        _report.warn("Benchmark(color=)", _early_catalog.BENCH_OPTION)
        del kwargs["color"]
    original(*args, **kwargs)


def install(patch: Any) -> None:
    patch.wrap(testing, "do_bench", _do_bench)
    patch.wrap(testing, "do_bench_cudagraph", _do_bench_cudagraph)
    patch.wrap(testing.Benchmark, "__init__", _benchmark)
