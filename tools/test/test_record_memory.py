"""A trace holds the elements of a launch's tensors, all of them, and nothing else."""

import types

import numpy as np
import pytest
import triton
import triton.language as tl
from numpy.lib.stride_tricks import as_strided, sliding_window_view

from triton_graft_tools._record.arguments import describe
from triton_graft_tools._record.source import Unsupported

TABLE = np.arange(1, 97, dtype=np.int32).reshape(6, 16)


def recorded(*values, kind="*i32"):
    arguments = dict(enumerate(values))
    described, regions = describe(arguments, dict.fromkeys(arguments, kind))
    return list(described.values()), [region.read().view(np.int32) for region in regions]


def elements(pointer, buffers):
    start = buffers[pointer["buffer"]][pointer["offset"] // 4 :]
    return as_strided(start, pointer["shape"], [4 * each for each in pointer["strides"]])


@pytest.mark.parametrize(
    "views",
    [
        [TABLE[2]],
        [TABLE[:, 3]],
        [TABLE[::-2, 9:2:-3]],
        [TABLE.T[2:5]],
        [TABLE[3, 4, ...]],
        [np.broadcast_to(TABLE[1:3, None, :4], (2, 1000, 4))],
        [sliding_window_view(TABLE[1:3, :8], 3, axis=1)],
        [TABLE[0], TABLE[5], TABLE[0:0]],
        [TABLE[0, :4], TABLE[4], TABLE[:, 1], TABLE[:, 1]],
    ],
)
def test_views_keep_their_elements_and_their_aliasing(views):
    pointers, buffers = recorded(*views)
    assert set(np.concatenate(buffers)) - {0} == {x for view in views for x in view.flat}
    for view, pointer in zip(views, pointers):
        assert np.array_equal(elements(pointer, buffers), view)
        for other, its in zip(views, pointers):
            shared = np.shares_memory(elements(pointer, buffers), elements(its, buffers))
            assert shared == np.shares_memory(view, other)
    assert all(each[0] and each[-1] for each in buffers if len(each))


def test_tuples_are_entered_and_constexprs_are_not():
    kinds = {"pair": ("*i32", ("constexpr", "*i32"))}
    _, regions = describe({"pair": (TABLE[0], (TABLE[1], TABLE[2]))}, kinds)
    assert [each.read().view(np.int32).tolist() for each in regions] == TABLE[0:3:2].tolist()


@pytest.mark.parametrize(
    "base, shape, kept",
    [(TABLE, [2, 8], TABLE[:2, :8]), (TABLE[0], [3, 16], TABLE[:3]), (TABLE, [2**30, 16], TABLE)],
)
def test_a_descriptor_keeps_what_it_describes(base, shape, kept):
    descriptor = types.SimpleNamespace(base=base, shape=shape, strides=[16, 1], block_shape=[1, 8])
    (argument,), buffers = recorded(descriptor, kind="tensordesc<i32[1, 8]>")
    assert np.array_equal(elements(argument["base"], buffers), kept)
    assert set(buffers[0]) - {0} == set(kept.flat)
    assert argument["fields"]["shape"] == shape


def test_a_reinterpreted_tensor_is_counted_in_its_new_elements():
    wrapped = triton.runtime.jit.TensorWrapper.__new__(triton.runtime.jit.TensorWrapper)
    vars(wrapped).update(base=TABLE[1].view(np.uint8), dtype=tl.int32)
    (pointer,), buffers = recorded(wrapped)
    assert np.array_equal(elements(pointer, buffers), TABLE[1])


def test_strides_that_a_trace_cannot_hold_are_refused():
    with pytest.raises(Unsupported, match="not whole elements"):
        recorded(np.zeros(4, [("flag", "u1"), ("value", "i4")])["value"])


def test_a_span_of_over_four_gibibytes_is_whole():
    ends = np.zeros(2**30 + 2, np.int32)[:: 2**30 + 1]  # Untouched pages take no memory.
    ends[:] = 5, 6
    (pointer,), buffers = recorded(ends)
    assert (len(buffers[0]), elements(pointer, buffers).tolist()) == (2**30 + 2, [5, 6])


STRAYS = """
    import numpy as np, triton, triton.language as tl, triton_graft_cpu

    @triton.jit
    def gather(x, out, start, step):
        tl.store(out + tl.arange(0, 4), tl.load(x + start + tl.arange(0, 4) * step))

    data, out = np.arange(1, 1 << 22, dtype=np.int32), np.zeros(4, np.int32)
    gather[(1,)](data[40:0:-10], out, 0, -10)
    gather[(1,)](data[:8:2], out, 0, 2)
    for start in (3, 8, -8, 1 << 21):  # Into a gap, and past each end.
        gather[(1,)](data[8:16:2], out, start, 0)
"""


def test_a_kernel_that_leaves_its_view_is_a_finding(record, graft):
    trace, _ = record(STRAYS)
    report = graft("check", trace, "--no-gpu", "-j1")[1]
    found = [each["kind"] for each in report["findings"] for _ in each["launches"]]
    assert (report["launches"], report["right"], found) == (6, 2, ["out_of_bounds"] * 4)
