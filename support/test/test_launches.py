"""`launches.watch`, on a back end that only notes its launches."""

import numpy as np
import pytest
import triton
import triton.language as tl

import triton_graft
from triton_graft import backend, launches

RAN = []


class NotingCompiler(backend.Compiler):
    name = "noting"
    stages = ("note",)

    def compile(self, ir, metadata, options):
        return {"note": b"nothing"}


class NotingDriver(backend.Driver):
    name = "noting"

    def launch(self, kernel, grid, arguments):
        RAN.append(grid)


@pytest.fixture(scope="module")
def noting():
    extension = triton_graft.register("noting", __name__, in_cache_key=False)
    registered = backend.register(extension, NotingCompiler, NotingDriver)
    extension.disable()
    return registered


@pytest.fixture(autouse=True)
def on_noting_back_end(noting):
    RAN.clear()
    with noting.active():
        yield


@triton.jit
def fill(x, n, BLOCK: tl.constexpr):
    tl.store(x + tl.arange(0, BLOCK), n)


X = np.zeros(8, np.int32)


def test_sees_a_kernel_compiled_earlier_and_leaves_nothing_behind():
    kernel = fill[(1,)](X, 5, 8)
    stock = kernel.run
    seen = []
    with launches.watch(lambda launch: (seen.append(launch), launch.run())):
        fill[(2, 3)](X, 5, BLOCK=8)
    fill[(4,)](X, 5, 8)
    (launch,) = seen
    assert (launch.kernel, launch.grid) == (kernel, (2, 3, 1))
    assert launch.arguments == {"x": X, "n": 5, "BLOCK": 8}
    assert RAN == [(1, 1, 1), (2, 3, 1), (4, 1, 1)]
    assert kernel.run is stock


def test_watches_nest_and_the_kernel_runs_once():
    order = []

    def noting_as(name):
        return lambda launch: (order.append(name), launch.run())

    with launches.watch(noting_as("outer")):
        with launches.watch(noting_as("inner")):
            fill[(1,)](X, 5, 4)
        fill[(1,)](X, 5, 4)
    assert order == ["inner", "outer", "outer"]
    assert len(RAN) == 2


@pytest.mark.parametrize(("repeats_only", "expected"), [(True, [5, 7]), (False, [5])])
def test_muted_launches_run_unseen(repeats_only, expected):
    seen = []

    def callback(launch):
        seen.append(launch.arguments["n"])
        launch.mute(repeats_only=repeats_only)
        launch.run()

    with launches.watch(callback):
        for n in (5, 5, 7, 5, 7):
            fill[(1,)](X, n, 8)
    assert seen == expected
    assert len(RAN) == 5


@pytest.mark.parametrize(("times", "message"), [(0, "did not run"), (2, "twice")])
def test_a_callback_must_run_the_launch_once(times, message):
    with launches.watch(lambda launch: [launch.run() for _ in range(times)]):
        with pytest.raises(triton_graft.GraftError, match=message):
            fill[(1,)](X, 5, 8)
