"""Random programs choose the same kernels, give them the same arguments and raise the same errors.

Triton's own binders and back ends run, but nothing is compiled, so there can be many kernels.
"""

import collections
import dataclasses
import enum
import os
import random
import re
import types

import numpy as np
import pytest
import triton
import triton.language as tl
from stub_gpu import DEVICE, Tensor
from triton.backends.compiler import GPUTarget
from triton.compiler import CompiledKernel

import triton_graft
from triton_graft import features

SEEDS = range(int(os.environ.get("GRAFT_LAUNCH_SEEDS", "4")))
TARGETS = {"cuda": GPUTarget("cuda", 90, 32), "hip": GPUTarget("hip", "gfx942", 64)}
LIMIT = tl.constexpr(3)

Pair = collections.namedtuple("Pair", "first second")
Level = enum.IntEnum("Level", {"ONE": 1, "MANY": 16})
Settings = dataclasses.make_dataclass("Settings", ["size"], frozen=True)


class Subclass(Tensor):
    pass


@triton.jit
def helper():
    pass


@triton.jit
def other_helper():
    pass


def source(a, b, c, typed: tl.int64 = 16, D: tl.constexpr = 8, E: tl.constexpr = None):
    tl.static_assert(LIMIT > 0)


def tensor(rng):
    dtype = rng.choice([tl.float32, tl.float16, tl.int8])
    size = rng.choice([64, 64, 2**31 - 1, 2**31])
    return rng.choice([Tensor, Subclass])(DEVICE + rng.choice([0, 2, 8, 16, 4096]), dtype, size)


def descriptor(rng):
    from triton.tools.tensor_descriptor import TensorDescriptor

    made = object.__new__(TensorDescriptor)
    block = rng.choice([[16, 16], (16, 16), [16, 32]])
    vars(made).update(base=tensor(rng), shape=[64, 64], strides=[64, 1], block_shape=block)
    vars(made).update(padding=rng.choice(["zero", "nan"]), round_f32_to_tf32=rng.random() < 0.5)
    return made


INTEGERS = [0, 1, -1, 2, 15, 16, -16, 17, 24, 2**31 - 16, 2**31 - 1, 2**31, -(2**31), -(2**31) - 1]
INTEGERS += [2**32, 2**32 + 1, 2**63 - 1, 2**63, 2**64 - 1, 2**64, -(2**63), -(2**63) - 1]
CONSTANTS = [
    1,
    1.0,
    True,
    0,
    0.0,
    -0.0,
    False,
    None,
    "1",
    "a" * 8,
    "a" * 9,
    (1,),
    (1.0,),
    (),
    2**70,
]
CONSTANTS += [
    tl.float16,
    tl.int32,
    tl.constexpr(1),
    tl.constexpr(2),
    helper,
    other_helper,
    Level.ONE,
]
CONSTANTS += [Settings(1), Settings(2), Pair(1, 2), (1, 2), ((1,), 2), float("nan"), [1], b"x"]


def argument(rng, depth=0):
    makers = [
        *[lambda: rng.choice(INTEGERS), lambda: tensor(rng)] * 4,
        lambda: rng.choice([None, True, False, 0.5, 1.0]),
        lambda: rng.choice([Level.ONE, Level.MANY, np.float64(1), np.int32(1), "text", [1]]),
        lambda: rng.choice([helper, other_helper, tl.constexpr(1), tl.constexpr(2), tl.float16]),
    ]
    if features.has("host_descriptors"):
        makers.append(lambda: descriptor(rng))
    if depth < 2:
        makers.append(lambda: tuple(argument(rng, depth + 1) for _ in range(rng.randrange(3))))
        makers.append(lambda: Pair(argument(rng, depth + 1), argument(rng, depth + 1)))
    return rng.choice(makers)()


def plain(text):
    return re.sub(r"0x[0-9a-f]{12}\b", "", text)


def pretend_to_compile(log):
    def compile(source, target, options):
        kernel = object.__new__(CompiledKernel)
        identity = plain(repr((source.signature, source.constants, source.attrs, options)))

        def launcher(x, y, z, stream, function, packed, metadata, enter, leave, *values):
            log.append((identity, x, y, z, stream, plain(repr(values))))

        vars(kernel).update(
            metadata=types.SimpleNamespace(target=target), metadata_group={}, hash=""
        )
        vars(kernel).update(src=source, name="kernel", module=1, function=1, packed_metadata=())
        vars(kernel)["_run" if "run" in vars(CompiledKernel) else "run"] = launcher
        kernel._module_pid, source.fn.hash = None, source.fn.cache_key
        return kernel

    return compile


def wrap(kernel, rng, log):
    """Stacks of autotuners and heuristics, which note all that they are shown."""

    def noting(result):
        def note(named):
            log.append(plain(re.sub(r"<function.*? at ", "", repr(list(named.items())))))
            named["scribble"] = 1
            return result(named)

        return note

    for layer in rng.sample(["autotune", "heuristics", "heuristics"], rng.randrange(4)):
        if layer == "heuristics":
            rules = {"E": noting(lambda named: named["a"] is None), "typed": noting(len)}
            if rng.random() < 0.5:  # These are given only what they look up. `D` may be absent.
                rules["E"] = lambda named: named["a"] is None or type(named["c"]).__name__
                rules["typed"] = lambda named: named["D"] == 2 if named["b"] is None else 16
            kernel = triton.heuristics(dict(list(rules.items())[: rng.randrange(3)]))(kernel)
        else:
            hook = rng.choice([None, noting(id)])
            configs = [triton.Config({"D": d}, num_warps=d, pre_hook=hook) for d in (1, 2, 4)]
            turns = iter(random.Random(0).choices(range(1, 99), k=10**4))
            timing = {"do_bench": lambda call, quantiles, turns=turns: next(turns)}
            kernel = triton.autotune(configs[: rng.randrange(1, 4)], ["b", "typed"], **timing)(
                kernel
            )
    return kernel


def change_surroundings(rng, state, function, monkeypatch):
    knobs, choice = getattr(triton, "knobs", None), rng.randrange(8)
    if choice == 0:
        state.device = rng.randrange(2)
    elif choice == 1:
        monkeypatch.setenv("TRITON_DEBUG", rng.choice("01"))
    elif choice == 2 and knobs:
        # Not `setattr`, whose undoing would fix the knob at what its variable gave.
        monkeypatch.setitem(vars(knobs.runtime), "debug", rng.random() < 0.5)
    elif choice == 3:
        monkeypatch.setenv("AMDGCN_USE_BUFFER_OPS", rng.choice("01"))
        monkeypatch.setenv("TRITON_FPSAN_HOMOMORPHIC_CASTS", rng.choice("01"))
    elif choice == 4:
        function.debug = rng.choice([None, True])
    elif choice == 5:
        monkeypatch.setitem(globals(), "LIMIT", tl.constexpr(rng.choice([3, 3, 3, 3, 4])))
    elif choice == 6 and hasattr(getattr(knobs, "compilation", None), "instrumentation_mode"):
        monkeypatch.setattr(knobs.compilation, "instrumentation_mode", rng.choice(["", "x"]))
    else:
        state.stream += 16


def random_program(seed, state):
    rng, log = random.Random(seed), []
    state.device = state.stream = 0
    with pytest.MonkeyPatch.context() as monkeypatch:
        for name in "TRITON_DEBUG", "TRITON_INSTRUMENTATION_MODE":
            monkeypatch.setenv(name, os.environ.get(name, ""))
        monkeypatch.setattr(triton.compiler, "compile", pretend_to_compile(log))
        for _ in range(12):
            monkeypatch.setitem(globals(), "LIMIT", tl.constexpr(3))
            exempt = rng.choice(["do_not_specialize", "do_not_specialize_on_alignment"])
            function = triton.jit(source, **{exempt: rng.sample("abc", rng.randrange(3))})
            kernel = wrap(function, rng, log)
            values = {name: tensor(rng) for name in "ac"} | {"b": 16}
            usual, grids = dict(values), [(2,), [2, 3], (1, 2, 3), lambda named: (len(named),)]
            grids.append(lambda named: (len(type(named["b"]).__name__), named["typed"]))
            for _ in range(120):
                # Mostly one thing differs from an earlier launch.
                values = dict(usual if rng.random() < 0.6 else values)
                name = rng.choice(["a", "b", "c"] * 2 + ["typed", "D", "E", "num_stages", "debug"])
                if name in ("D", "E"):
                    values[name] = rng.choice(CONSTANTS)
                elif name in ("num_stages", "debug"):
                    values[name] = rng.choice([1, True, 2, None])
                else:
                    values[name] = rng.choice(INTEGERS) if name == "typed" else argument(rng)
                if rng.random() < 0.03:
                    change_surroundings(rng, state, function, monkeypatch)
                named = dict(rng.sample(sorted(values.items()), len(values)))
                given = [named.pop(each) for each in "abc"[: rng.randrange(4)]]
                if rng.random() < 0.03:
                    named = rng.choice([{**named, "a": 1}, {**named, "unknown": 1}, {}])
                grid = rng.choice(grids * 9 + [(), None, 4, lambda named: 1 // 0])
                for _ in range(2):
                    try:
                        log.append(type(kernel[grid](*given, **named)))
                    except Exception as error:
                        log.append((type(error), plain(str(error))))
                log.append(str(getattr(kernel, "best_config", None)))
    return log


@pytest.fixture(params=TARGETS)
def state(request, use_driver, monkeypatch):
    if triton.__version__.startswith("3.3") or request.param == "hip":
        # AMD's back end imports PyTorch to ask for a tensor's size.
        stand_in = types.SimpleNamespace(Tensor=type("Tensor", (), {}))
        monkeypatch.setitem(os.sys.modules, "torch", os.sys.modules.get("torch", stand_in))
    state = types.SimpleNamespace(device=0, stream=0)
    state.get_current_target = lambda: TARGETS[request.param]
    state.get_current_device = lambda: state.device
    state.get_current_stream = lambda device: state.stream + device
    state.get_benchmarker = list
    state.utils = types.SimpleNamespace(unload_module=id)
    use_driver(state)
    return state


@pytest.mark.parametrize("seed", SEEDS)
def test_random_programs(seed, state, compare):
    assert compare(lambda: random_program(seed, state)) > 300


def test_with_launch_facts(state, compare):
    extension = triton_graft.register("asking", __name__, launch_facts=["large", "divisibility"])

    def program():
        # The facts are in the key, so each set of them has a kernel of its own.
        function, log = triton.jit(source), []
        rng, seen = random.Random(0), {}
        with pytest.MonkeyPatch.context() as monkeypatch:
            monkeypatch.setattr(triton.compiler, "compile", pretend_to_compile([]))
            for _ in range(1500):
                kernel = function[(1,)](tensor(rng), rng.choice(INTEGERS[:12]), None)
                log.append(seen.setdefault(id(kernel), len(seen)))
        return log

    try:
        assert compare(program) > 500
    finally:
        extension.disable()
