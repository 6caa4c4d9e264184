"""On a GPU a descriptor that a loop makes lies in a place, which a later trip writes again."""

import random
import re
import textwrap

import numpy as np
import pytest
from cpu_testing import both_modes
from devices import compile_for_gpu
from snippets import load_kernel

import triton_graft
import triton_graft_cpu as cpu

_START = """
@triton.jit
def make(X, row, place=None):
    return tlx.make_tensor_descriptor(place, X + row * 32, [1, 32], [32, 1], [1, 32])  # make


@triton.jit
def start(desc, tile, bar):
    tlx.barrier_expect_bytes(bar, 128)
    tlx.async_descriptor_load(desc, tile, [0, 0], bar)  # copy


@triton.jit
def read(desc):
    tile, bar = tlx.local_alloc((1, 32), tl.int32, 1)[0], tlx.alloc_barriers(1)[0]
    start(desc, tile, bar)
    tlx.barrier_wait(bar, 0)
    return tlx.local_load(tile)


@triton.jit
def kernel(X, Y, n):
"""


class Case:
    """Row `i` of `X` is full of `i`, and the kernel stores rows in `Y`."""

    def __init__(self, folder, body):
        self.kernel = load_kernel(folder, _START + textwrap.indent(textwrap.dedent(body), "    "))
        self.path = folder / "snippet.py"
        self.x = np.arange(200, dtype=np.int32).repeat(32).reshape(-1, 32)
        self.y = np.full_like(self.x, -1)

    def run(self, device, n):
        device.run(lambda x, y: self.kernel[(1,)](x, y, n), self.x, self.y)
        return self.y[:n, 0].tolist()

    def compile(self):
        return compile_for_gpu(lambda x, y: self.kernel[(1,)](x, y, 5), self.x, self.y)

    def count_places(self):
        return self.compile().metadata.global_scratch_size // 128

    def run_on_cpu(self, n, checked=True, programs=1, **options):
        with cpu.active():
            self.kernel[(programs,)](self.x, self.y, n, cpu_check=checked, **options)

    def explain(self, error, action):
        """The error's message, with the comment that marks a line in place of the line."""
        with pytest.raises(error) as caught:
            action()
        assert caught.type is error
        lines = self.path.read_text().splitlines()
        return re.sub(
            rf"{re.escape(str(self.path))}:(\d+)",
            lambda found: f"<{lines[int(found[1]) - 1].partition('  # ')[2]}>",
            str(caught.value),
        )


def delayed(delay, use="read(d0)", place="None"):
    """Each descriptor is handed down a line of variables, and used `delay` trips later."""
    names = ", ".join(f"d{i}" for i in range(delay))
    return f"""
    places = tlx.allocate_tensor_descriptor(3)
    first = make(X, 0)
    {names}, = {"first, " * delay}
    for k in range(n):
        d{delay} = make(X, k, {place})
        store(Y + k * 32, {use})  # use
        {names}, = {"".join(f"d{i + 1}, " for i in range(delay))}
    """


@pytest.mark.parametrize(
    ("delay", "use", "places"),
    [(1, "read(d0)", 16), (16, "read(d0)", 32), (1, "d0.load([0, 0])", 8)],
)
def test_a_ring_outlasts_the_oldest_use(tmp_path, device, delay, use, places):
    case = Case(tmp_path, delayed(delay, use))
    assert case.run(device, 70) == [max(k - delay, 0) for k in range(70)]
    assert case.count_places() == 1 + places


_KEPT = """
kept = make(X, 0)
for k in range({trips}):
    made = make(X, {row})
    if k == 3:
        kept = made
    store(Y + k * 32, read(kept))
"""

UNBOUNDED = {
    "if": _KEPT.format(trips="n", row="k"),
    "many trips": _KEPT.format(trips=130, row="k"),
    "while": """
        kept, k = make(X, 0), 0
        while k < n:
            made = make(X, k)
            if k == 3:
                kept = made
            k += 1
        store(Y, read(kept))
    """,
    "swapped": """
        one, other = make(X, 0), make(X, 1)
        for k in range(n):
            made = make(X, k)
            for _ in range(k):
                one, other = other, one
            one = made
            store(Y, other.load([0, 0]))  # use
    """,
    "outer loop": """
        kept = make(X, 0)
        for g in range(n):
            for k in range(2):
                made = make(X, g + k)
                if g == 0:
                    kept = made
        if n == 7:
            return
        with tlx.async_tasks():
            with tlx.async_task(num_warps=1):
                store(Y, read(kept))
    """,
}


@pytest.mark.parametrize("body", UNBOUNDED.values(), ids=list(UNBOUNDED))
def test_a_descriptor_that_may_outlast_any_ring_is_refused(tmp_path, body):
    case = Case(tmp_path, body)
    for action in case.compile, lambda: case.run_on_cpu(5):
        message = case.explain(triton_graft.CompileError, action)
        assert re.match("<make>.* used at <(copy|use)> after .* 128 or more newer ones", message)
        assert "name its place with allocate_tensor_descriptor" in message


BOUNDED = {
    "few trips": _KEPT.format(trips=40, row="k"),
    "never changes": _KEPT.format(trips="n", row="n - 37"),
    "made when kept": """
        kept = make(X, 0)
        for k in range(n):
            read(make(X, k))
            if k == 3:
                kept = make(X, k)
            store(Y + k * 32, read(kept))
    """,
    "named": """
        places = tlx.allocate_tensor_descriptor(2)
        kept = make(X, 0)
        for k in range(n):
            made = make(X, k, places[(k == 3).to(tl.int32)])
            if k == 3:
                kept = made
            store(Y + k * 32, read(kept))
    """,
}


@pytest.mark.parametrize("body", BOUNDED.values(), ids=list(BOUNDED))
def test_a_descriptor_can_be_kept(tmp_path, device, body):
    assert Case(tmp_path, body).run(device, 40) == [0] * 3 + [3] * 37


def test_equal_descriptors_keep_their_own_places(tmp_path):
    assert Case(tmp_path, BOUNDED["made when kept"]).count_places() == 1 + 16 + 16


@pytest.mark.parametrize(("place", "places"), [("None", 16), ("places[k % 3]", 3)])
def test_a_descriptor_stays_in_its_inner_loop(tmp_path, place, places):
    body = f"""
    places = tlx.allocate_tensor_descriptor(3)
    for g in range(n):
        for k in range(n):
            store(Y, read(make(X, g, {place})))
    """
    assert Case(tmp_path, body).count_places() == places


@both_modes
@pytest.mark.parametrize(("use", "mark"), [("read(d0)", "copy"), ("d0.load([0, 0])", "use")])
def test_a_named_place_is_used_again_too_soon(tmp_path, checked, use, mark):
    case = Case(tmp_path, delayed(3, use, "places[k % 3]"))
    case.run_on_cpu(3, checked)
    message = case.explain(cpu.KernelError, lambda: case.run_on_cpu(4, checked))
    assert re.match(f"<{mark}>.* has been overwritten: <make> has since made another", message)


def test_the_cpu_follows_a_descriptor_through_loops_returns_and_tasks(tmp_path):
    body = """
    places = tlx.allocate_tensor_descriptor(4)
    kept, k = make(X, 9), 0
    while k < n:
        made = make(X, k, places[k])
        if k == 1:
            kept = made
        k += 1
    if n > 2:
        if n == 3:
            return
    else:
        kept = make(X, 7)
    with tlx.async_tasks():
        with tlx.async_task(num_warps=1):
            tlx.async_descriptor_prefetch_tensor(kept, [0, 0], pred=n == 7)  # prefetch
            store(Y, read(kept))
    """
    case = Case(tmp_path, body)
    for n, row in (2, 7), (5, 1):
        case.run_on_cpu(n)
        assert case.y[0, 0] == row
    assert case.explain(cpu.KernelError, lambda: case.run_on_cpu(6)).startswith("<copy>")
    assert case.explain(cpu.KernelError, lambda: case.run_on_cpu(7)).startswith("<prefetch>")
    assert case.count_places() == 1 + 4 + 1


@pytest.mark.parametrize("place", ["None", "places[k % 3]"])
@pytest.mark.parametrize(
    ("begin", "end", "what"),
    [
        ("start(made, tile, bar)", "tlx.barrier_wait(bar, 0)", "copy at <copy>"),
        (
            "tlx.async_descriptor_store(made, tile, [0, 0])  # store",
            "tlx.async_descriptor_store_wait(0, read_only=True)",
            "store at <store>",
        ),
    ],
    ids=["load", "store"],
)
def test_a_copy_may_last_one_turn_of_the_gpus_ring(tmp_path, place, begin, end, what):
    body = f"""
    places = tlx.allocate_tensor_descriptor(3)
    tile, bar = tlx.local_alloc((1, 32), tl.int32, 1)[0], tlx.alloc_barriers(1)[0]
    tlx.local_store(tile, tl.zeros((1, 32), tl.int32))
    for k in range(n):
        made = make(X, k, {place})
        if k == 0:
            {begin}
    {end}
    """
    case = Case(tmp_path, body)
    places = case.count_places()
    case.run_on_cpu(places)
    message = case.explain(cpu.RaceError, lambda: case.run_on_cpu(places + 1))
    assert re.match(f"<make>.* 0 of {places} is overwritten while in use by the {what}", message)


_PIPELINE = """
places = tlx.allocate_tensor_descriptor({places})
tiles = tlx.local_alloc((1, 32), tl.int32, 2)
full, empty = tlx.alloc_barriers(2), tlx.alloc_barriers(2)
with tlx.async_tasks():
    with tlx.async_task(num_warps=1):
        for k in range(n):
            made = make(X, k, {place})
            tlx.barrier_wait(empty[k % 2], k // 2 + 1)
            start(made, tiles[k % 2], full[k % 2])
    with tlx.async_task("default"):
        for k in range(n):
            tlx.barrier_wait(full[k % 2], k // 2)
            store(Y + k * 32, tlx.local_load(tiles[k % 2]))
            tlx.barrier_arrive(empty[k % 2])
"""


@pytest.mark.parametrize("place", ["None", "places[k % 3]"])
def test_another_tasks_wait_frees_a_place(tmp_path, device, place):
    case = Case(tmp_path, _PIPELINE.format(places=3, place=place))
    assert case.run(device, 50) == list(range(50))


def test_a_pipeline_needs_more_places_than_buffers(tmp_path):
    case = Case(tmp_path, _PIPELINE.format(places=2, place="places[k % 2]"))
    assert "0 of 2 is overwritten" in case.explain(cpu.RaceError, lambda: case.run_on_cpu(3))


def test_a_multicast_needs_its_descriptor_until_every_program_has_waited(tmp_path):
    body = """
    places = tlx.allocate_tensor_descriptor(1)
    tiles, bars = tlx.local_alloc((1, 32), tl.int32, 2), tlx.alloc_barriers(2)
    for k in range(2):
        made = make(X, k, places[0])
        tlx.barrier_expect_bytes(bars[k], 128)
        if tlx.cluster_cta_rank() == 0:
            tlx.async_descriptor_load(made, tiles[k], [0, 0], bars[k], multicast_targets=[0, 1])
        tlx.barrier_wait(bars[k], 0)
        if n:
            tlx.cluster_barrier()
    """
    case, options = Case(tmp_path, body), {"programs": 2, "ctas_per_cga": (2, 1, 1)}
    case.run_on_cpu(2, **options)
    assert "0 of 1 is overw" in case.explain(cpu.RaceError, lambda: case.run_on_cpu(0, **options))


def random_statements(rng, depth):
    lines = []
    for _ in range(rng.randint(1, 3)):
        one, other = rng.sample("abc", 2)
        simple = [f"{one} = {other}", f"{one}, {other} = {other}, {one}", f"{one} = made"]
        heads = [f"if k % {rng.randint(2, 40)} == 1:", "for _ in range(k % 3):"]
        if depth and rng.random() < 0.35:
            lines += [rng.choice(heads), *("    " + it for it in random_statements(rng, depth - 1))]
        else:
            lines.append(rng.choice(simple))
    return lines


@pytest.mark.parametrize("seed", range(8))
def test_no_kernel_that_compiles_uses_an_overwritten_descriptor(tmp_path, seed):
    """The runtime follows each descriptor's place, and Python runs the same lines on numbers."""
    rng = random.Random(seed)
    lines = [*random_statements(rng, 2), *random_statements(rng, 2)]
    lines = ["made = make(X, k)", *lines, "store(Y + k * 32, read(a))"]
    body = "a, b, c = make(X, 0), make(X, 0), make(X, 0)\n"
    body += "\n    ".join([f"for k in range({rng.choice(['n', 90])}):", *lines])
    case, wanted = Case(tmp_path, body), []
    model = {"make": lambda _, k: k, "read": int, "store": lambda _, row: wanted.append(row)}
    exec(body, model | {"X": 0, "Y": 0, "n": 90})
    try:
        case.run_on_cpu(90)
    except triton_graft.CompileError as error:
        assert "newer ones" in str(error) and "range(n)" in body
    else:
        assert case.y[:90, 0].tolist() == wanted
