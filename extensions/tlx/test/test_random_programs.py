"""Random nests of dots, copies and plain Triton, against NumPy. GRAFT_TLX_SEEDS gives more."""

import os
import random as choices
import textwrap

import numpy as np
import pytest
from devices import random
from snippets import load_kernel

# Each is a statement of the kernel's, and the same for NumPy. x and y are blocks, p and q are
# buffers, and i counts the nearest loop.
STATEMENTS = [
    (
        "{x} = tlx.async_dot_wait(0, tlx.async_dot({p}, {q}, {y})) % 5",
        "{x} = np.fmod({p} @ {q} + {y}, 5)",
    ),
    (
        "u = tlx.async_dot(({y} % 3).to(tl.float16), {q}, {x}, use_acc={i} > 0)\n"
        "{x} = tlx.async_dot_wait(0, u)",
        "{x} = np.fmod({y}, 3) @ {q} + {x} * ({i} > 0)",
    ),
    (
        "u, w = tlx.async_dot({p}, {q}), tlx.async_dot({q}, {p}, {y})\n"
        "{x} = tlx.async_dot_wait(1, u) % 3 + tlx.async_dot_wait(0, w)",
        "{x} = np.fmod({p} @ {q}, 3) + {q} @ {p} + {y}",
    ),
    ("tlx.local_store({p}, ({y} % 3).to(tl.float16))", "{p}[...] = np.fmod({y}, 3)"),
    ("{x} = tlx.local_load({p}).to(tl.float32)", "{x} = {p}.copy()"),
    (
        "{x} = tl.trans({y}) + tl.max({x}, 1)[:, None] % 3",
        "{x} = {y}.T + np.fmod({x}.max(1), 3)[:, None]",
    ),
    (
        "{x} = tl.dot(load(X + {i} * 4096, (64, 64)), tlx.local_load({q}), {x})",
        "{x} = X[{i}] @ {q} + {x}",
    ),
    (
        "tlx.async_load(X + {i} * 4096 + offsets((64, 64)), {p})\n"
        "tlx.async_load_wait_group(0, [tlx.async_load_commit_group()])",
        "{p}[...] = X[{i}]",
    ),
]
HINTS = ["", ", flatten=True", ", loop_unroll_factor=2", ", num_stages=2"]
KERNEL = """
@triton.jit
def kernel(X, Y, n):
    t = tlx.local_alloc((64, 64), tl.float16, 3)
    for slot in range(3):
        tlx.local_store(t[slot], load(X + slot * 4096, (64, 64)))
    with tlx.async_tasks():
        with tlx.async_task({task}):
            x = tl.zeros((64, 64), tl.float32)
            y, z = x, x
{body}
            store(Y + tl.program_id(0) * 4096, x + y + z + tlx.local_load(t[1]))
"""


def statement(rng, counter):
    blocks = {"x": rng.choice("xyz"), "y": rng.choice("xyz"), "i": counter}
    ours, numpys = {}, {}
    for name in "pq":
        view, flip = f"t[{rng.choice([0, 1, 2, counter])}]", rng.random() < 0.3
        ours[name], numpys[name] = (
            (f"tlx.local_trans({view})", f"{view}.T") if flip else (view, view)
        )
    return [
        it.format(**blocks, **views) for it, views in zip(rng.choice(STATEMENTS), (ours, numpys))
    ]


def nest(rng, depth, counter=None):
    """A loop or a branch, in both languages."""
    inner = f"i{rng.randrange(10**6)}"
    loop = f"for {inner} in tl.range(n{rng.choice(HINTS)}):", f"for {inner} in range(n):", ""
    repeat = *[f"{inner} = n - 3\nwhile {inner} < 2:"] * 2, f"{inner} += 1"
    branch = *[f"if ({counter} + n) % 2 == 0:"] * 2, ""
    kind = rng.choice([loop, repeat, branch] if counter else [loop])
    inner = counter if kind is branch else inner
    parts = [
        nest(rng, depth - 1, inner) if depth and rng.random() < 0.3 else statement(rng, inner)
        for _ in range(rng.randint(2, 4))
    ]
    bodies = ("\n".join([*lines, kind[2]]) for lines in zip(*parts))
    return [f"{head}\n{textwrap.indent(body, '    ')}" for head, body in zip(kind, bodies)]


@pytest.mark.parametrize("seed", range(int(os.environ.get("GRAFT_TLX_SEEDS", 6))))
def test_a_random_program(device, tmp_path, seed):
    rng = choices.Random(seed)
    ours, numpys = nest(rng, depth=2)
    task = rng.choice(["'default'", "num_warps=4", "num_warps=8"])
    kernel = load_kernel(tmp_path, KERNEL.format(task=task, body=textwrap.indent(ours, " " * 12)))
    x, y = random(3, 64, 64, most=1), np.zeros((device.crowd, 64, 64), np.float32)
    device.run(lambda x, y: kernel[(device.crowd,)](x, y, 3), x, y)

    state = {"np": np, "n": 3, "X": x.astype(np.float32), "t": x.astype(np.float32)}
    state |= dict.fromkeys("xyz", np.zeros((64, 64), np.float32))
    exec(numpys, state)
    assert (y == state["x"] + state["y"] + state["z"] + state["t"][1]).all(), ours
