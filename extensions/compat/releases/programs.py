"""Small programs that ask what Triton's decorators and launches accept, and what that means.

Each sets `result`. They share `PRELUDE`.
"""

PRELUDE = """
import numpy as np
import triton
import triton.language as tl

result = out = np.zeros(4, np.float64)
timed = {"do_bench": lambda call, quantiles: (call(), [1.0] * 3)[1]}
"""
_ADD = """
@triton.jit
def kernel(out, n, BLOCK: tl.constexpr):
    tl.store(out + tl.arange(0, BLOCK), n + tl.load(out))
"""
_CONFIGS = '[triton.Config({"BLOCK": 2}), triton.Config({"BLOCK": 4})]'


def _tuned(arguments: str, configs: str = _CONFIGS) -> str:
    return f"@triton.autotune({configs}, {arguments}, **timed){_ADD}kernel[(1,)](out, 3)"


def _takes(parameter: str, argument: str, value: str = "x", jit: str = "") -> str:
    head = f"@triton.jit{jit}\ndef kernel(out, {parameter}):"
    return f"{head}\n    tl.store(out, {value})\nkernel[(1,)](out, {argument})"


_ANNOTATIONS = (
    *("int", "float", "bool", "tl.int8", "tl.int64"),
    *("tl.float16", "tl.float32", "tl.float64", "tl.tensor"),
)
_ARGUMENTS = ("1", "300", "2**40", "0.1", "True", "None")

PROGRAMS = {
    **{
        f"x: {annotation} given {argument}": _takes(f"x: {annotation}", argument)
        for annotation in _ANNOTATIONS
        for argument in ("300", "2**40", "0.1")
    },
    **{
        f"x: {annotation} given a tensor": _takes(f"x: {annotation}", "out + 2", "tl.load(x)")
        for annotation in (*_ANNOTATIONS, "tl.pointer_type", "tl.const", "np.ndarray")
    },
    **{
        f"x: {annotation} given None": _takes(f"x: {annotation}", "None", "x is None")
        for annotation in ("int", "float", "tl.tensor")
    },
    **{f"x given {it}": _takes("x", it, "2 if x is None else x") for it in _ARGUMENTS},
    "x given 1, then cast": _takes("x", "1", "x.to(tl.float32)"),
    "x given a tuple": _takes("x", "(3, 0.5)", "x[0] + x[1]"),
    "x given a NumPy integer": _takes("x", "np.int32(3)"),
    "x given a NumPy float": _takes("x", "np.float64(0.5)"),
    "constexpr given a list": _takes("x: tl.constexpr", "[3, 4]", "x[1]"),
    "constexpr given a list, by value": _takes("x: tl.constexpr", "[3, 4]", "x.value[1]"),
    "constexpr given a tuple": _takes("x: tl.constexpr", "(3, 4)", "x.value[1]"),
    "constexpr given a dict": _takes("x: tl.constexpr", "{'a': 3}", "x.value['a']"),
    "constexpr given a string": _takes("x: tl.constexpr", "'a'", "x == 'a'"),
    "constexpr given a type": _takes("x: tl.constexpr", "tl.int8", "x.primitive_bitwidth"),
    "constexpr as text": _takes("x: 'tl.constexpr'", "4", "tl.sum(tl.arange(0, x))"),
    "constexpr not specialized": _takes("x: tl.constexpr", "3", jit="(do_not_specialize=['x'])"),
    "constexpr not specialized, by index": _takes(
        "x: tl.constexpr", "3", jit="(do_not_specialize=[1])"
    ),
    "constexpr not aligned": _takes(
        "x: tl.constexpr", "3", jit="(do_not_specialize_on_alignment=['x'])"
    ),
    "unknown name not specialized": _takes("x", "3", jit="(do_not_specialize=['y'])"),
    "default argument": _takes("x, y=2", "3", "x + y"),
    "keyword-only parameter": _takes("*, x", "x=3"),
    "**kwargs on a kernel that is not launched": "@triton.jit\ndef kernel(out, **meta):\n    pass",
    "**kwargs on a helper": "@triton.jit\ndef helper(x, **meta):\n    return x\n"
    + _takes("x", "3", "helper(x)"),
    "plain function in dead code": "def plain():\n    pass\n"
    + _takes("x: tl.constexpr", "3", "x if x else plain()"),
    "plain function of a module": "import types\nhelpers = types.ModuleType('helpers')\n"
    "def twice(x):\n    return 2 * int(getattr(x, 'value', x))\nhelpers.twice = twice\n"
    + _takes("x: tl.constexpr", "3", "helpers.twice(x)"),
    "a builtin": "@tl.core.builtin\ndef twice(x, _builder=None):\n"
    "    return x.__add__(x, _builder=_builder)\n" + _takes("x", "3", "twice(x)"),
    "a builtin marked by hand": "def twice(x, *, _builder=None):\n"
    "    return x.__add__(x, _builder=_builder)\ntwice.__triton_builtin__ = True\n"
    + _takes("x", "3", "twice(x)"),
    "global and closure of one name": "x = tl.constexpr(1)\ndef make(x):\n"
    "    @triton.jit\n    def kernel(out):\n        tl.store(out, x)\n    return kernel\n"
    "make(tl.constexpr(2))[(1,)](out)",
    "autotune": _tuned("['n']"),
    "autotune, unknown key": _tuned("['n', 'size']"),
    "autotune, reset": _tuned("['n'], reset_to_zero=['out']"),
    "autotune, restore": _tuned("['n'], restore_value=['out']"),
    "autotune, unknown reset and one config": _tuned(
        "['n'], reset_to_zero=['size']", "[triton.Config({'BLOCK': 2})]"
    ),
    "autotune, pruned to one": _tuned(
        "['n'], prune_configs_by={'early_config_prune': lambda configs, *_, **__: configs[1:]}"
    ),
    "autotune, pruned to none": _tuned(
        "['n'], prune_configs_by={'early_config_prune': lambda *_, **__: []}"
    ),
    "autotune, a list in a config": "@triton.autotune([triton.Config({'x': [k]}) for k in (1, 2)], "
    "[], **timed)\n@triton.jit\ndef kernel(out, x: tl.constexpr):\n    tl.store(out, 1)\n"
    "kernel[(1,)](out)",
    "heuristics": f"@triton.heuristics({{'BLOCK': lambda given: given['n']}}){_ADD}"
    "kernel[lambda given: (given['BLOCK'],)](out, 1)",
    "Config by position": "result = triton.Config({}, 8, 2, 1, 0, 0, 0, 0, 128).maxnreg",
    "Config for warp specialization": "result = triton.Config({}, num_consumer_groups=2).num_warps",
    "Config's defaults": "given = triton.Config({}).all_kwargs()\n"
    "result = sorted(it for it in given.items() if it[1])",
    "Configs that are equal": "result = len({triton.Config({}), triton.Config({})})",
    "device_caches": f"{_ADD}kernel[(1,)](out, 3, 2)\n"
    "device, = kernel.device_caches\n"
    "kernels, target, backend, binder = kernel.device_caches[device]\nresult = len(kernels)",
    "what a launch returns": f"{_ADD}result = kernel[(1,)](out, 3, 2).metadata.num_warps",
    "what a kernel tells": f"{_ADD}result = kernel.arg_names, kernel.constexprs, kernel.__name__",
    "host arithmetic": "result = triton.cdiv(-7, 2), triton.cdiv(7.0, 2), "
    "triton.next_power_of_2(0)",
    "constexprs on the host": "result = tl.constexpr(3) + 1, tl.constexpr(tl.constexpr(3)).value",
    "types on the host": "result = str(tl.float16), tl.int1.int_bitwidth, str(tl.dtype('int8'))",
}
