"""A kernel that depends on whether its arguments overlap."""

import numpy as np
import pytest
import triton
import triton.language as tl

import triton_graft
import triton_graft_cpu
from triton_graft import launches


@triton.jit
def three(n, absent, pair, SIZE: tl.constexpr, other):
    tl.store(pair[1], 3.0)


@pytest.fixture
def run(register):
    """Gives 6 from the version that allows `pair[1]` and `other` to overlap, and 3 otherwise."""
    extension = register(launch_facts="overlap")
    extension.add_pass(
        "probe", options={"action": "double"}, when=lambda c: c.arguments_may_overlap
    )
    extension.hook("source")(lambda compilation: compilation.depend_on_overlap([(2, 1)]))

    def run(first, second, other):
        three[(1,)](5, None, (first, second), 4, other)
        return int(second[0])

    with triton_graft_cpu.active():
        yield run


def test_each_launch_gets_the_version_that_fits(run):
    x, y = np.zeros(8, np.float32), np.zeros(8, np.float32)
    assert [run(x, x, y), run(x, y, y), run(y, x, y), run(y, x[4:], x[:4])] == [3, 6, 3, 6]


def test_a_watch_sees_such_a_launch_once(run):
    x, seen = np.zeros(8, np.float32), []
    with launches.watch(lambda launch: seen.append(launch.run())):
        assert (run(x, x, x), len(seen)) == (6, 1)


def test_the_fact_must_be_asked_for(register):
    register().hook("source")(lambda compilation: compilation.arguments_may_overlap)
    x = np.zeros(8, np.float32)
    with triton_graft_cpu.active(), pytest.raises(triton_graft.CompileError, match="launch_facts"):
        three[(1,)](5, None, (x, x), 4, x)
