"""Options that an extension adds to launches."""

import copy
import json

import corpus
import numpy as np
import pytest
import triton
import triton.language as tl

import triton_graft
import triton_graft_cpu
from triton_graft.language import builtin


def check_tile(value):
    rows, columns = map(int, value)
    if min(rows, columns) < 1:
        raise ValueError(f"tile is {value!r}; it must be positive")
    return None if rows * columns == 1 else (rows, columns)


@pytest.fixture
def tiling(register):
    extension = register("tiling")
    extension.add_launch_option("tile", check_tile)

    @extension.hook("source")
    def note(compilation):
        compilation.data["tile"] = getattr(compilation.options, "tile", "none")

    return extension


@builtin
def area(builder):
    rows, columns = getattr(builder.options, "tile", (1, 1))
    return rows * columns


@triton.jit
def store_area(X):
    tl.store(X, area())


@pytest.fixture
def x():
    with triton_graft_cpu.active():
        yield np.zeros(1, np.int32)


def test_each_launch_gets_its_value(tiling, x):
    for given, expected in ((2, 3), 6), ([4, 2], 8), (None, 1), ((1, 1), 1), ((2, 3), 6):
        store_area[(1,)](x, tile=given)
        assert x[0] == expected
    kernel = store_area.warmup(x, grid=(1,), tile=(5, 1))
    assert (
        list(kernel.metadata.tile) == triton_graft.kernel_data(kernel, "tiling")["tile"] == [5, 1]
    )


@pytest.mark.parametrize("target", [corpus.HOPPER, corpus.MI300], ids=["cuda", "hip"])
def test_the_value_is_in_the_key_on_a_gpu(tiling, target):
    def build(**options):
        source = triton.compiler.ASTSource(store_area, {"X": "*i32"})
        return triton.compile(source, target=target, options=options)

    plain, tiled = build(), build(tile=(7, 3))
    assert "arith.constant 21 " in tiled.asm["ttir"]
    assert triton_graft.kernel_data(tiled, "tiling") == {"tile": [7, 3]}
    assert build(tile=[7, 3]).hash == tiled.hash != plain.hash == build(tile=(1, 1)).hash
    assert not hasattr(plain.metadata, "tile")


def test_options_without_it_are_as_stock(tiling):
    backend = triton.compiler.make_backend(corpus.HOPPER)
    with triton_graft.disabled("tiling"):
        stock = backend.parse_options({"num_warps": 8})
    assert vars(backend.parse_options({"num_warps": 8})) == vars(stock)


def test_the_autotuner_tries_each_value(tiling, x):
    shared, tried = {}, []
    configs = [triton.Config(shared, tile=(n, 2), num_warps=w) for n in (2, 3) for w in (4, 8)]

    def bench(call, quantiles):
        call()
        tried.append(int(x[0]))
        return [1 / x[0]] * 3

    tuned = triton.autotune(configs, key=[], do_bench=bench)(store_area)
    tuned[(1,)](x)
    assert (tried, x[0], tuned.best_config.tile, shared) == ([4, 6], 6, (3, 2), {})


def test_a_configuration_keeps_it(tiling):
    config = triton.Config({"BLOCK": 4}, tile=[2, 2])
    assert str(config) != str(triton.Config({"BLOCK": 4}, tile=(2, 4)))
    # The second is how the autotuner's cache on disk keeps one.
    for again in copy.deepcopy(config), triton.Config(**json.loads(json.dumps(vars(config)))):
        assert again.all_kwargs() == config.all_kwargs() and again.tile == (2, 2)
    assert triton.Config({}, tile=(1, 1)).kwargs == {}


def test_it_goes_with_its_extension(tiling, x):
    with triton_graft.disabled("tiling"):
        with pytest.raises(KeyError, match="tile"):
            store_area[(1,)](x, tile=(2, 2))
        with pytest.raises(TypeError, match="tile"):
            triton.Config({}, tile=(2, 2))


def test_bad_values_and_names(tiling, register, x):
    with pytest.raises(ValueError, match="must be positive"):
        store_area[(1,)](x, tile=(0, 2))
    with pytest.raises(ValueError, match="must be positive"):
        triton.Config({}, tile=(0, 2))
    other = register("other")
    for name, reason in ("tile", "tiling already"), ("num_warps", "Triton"), ("a b", "cannot name"):
        with pytest.raises(triton_graft.GraftError, match=reason):
            other.add_launch_option(name, int)
    other.add_launch_option("sizes", list)
    with pytest.raises(triton_graft.GraftError, match=r"'sizes' returned \[1\]"):
        store_area[(1,)](x, sizes=(1,))
