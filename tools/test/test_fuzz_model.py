"""The model against results worked out by hand, and its refusal of kernels with no one result."""

import textwrap

import pytest

from triton_graft_tools._fuzz import edits, generator, model
from triton_graft_tools._fuzz.case import Case

EVERYTHING = {"clusters", "descriptors", "host descriptors", "float8e4nv", "float8e5"}
EVERYTHING |= {"masked histograms", "tf32x3", "warp_specialize", "dot_scaled"}
EVERYTHING |= {"block pointers", "ptx"}


def case(body, dtype="int32", programs=1, **options):
    buffers = {"out": {"dtype": dtype, "seed": 0}}
    body = "i = tl.arange(0, 4)\n" + textwrap.dedent(body)
    return Case(body, buffers, {"n": -2}, {}, programs, options)


@pytest.mark.parametrize(
    "expression, expected",
    [
        ("(i - 2) * 3 // 2", [-3, -1, 0, 1]),
        ("(i - 2) * 3 % 2", [0, -1, 0, 1]),
        ("((i + 126).to(tl.int8) >> 1).to(tl.int32)", [63, 63, -64, -64]),
        ("(i.to(tl.uint8) - 1).to(tl.int32)", [255, 0, 1, 2]),
        ("(i + 257).to(tl.float32).to(tl.bfloat16).to(tl.int32)", [256, 258, 260, 260]),
        ("choose(n < 0, times(i, 3), i)", [0, 3, 6, 9]),
        ("tl.floor((i - 2).to(tl.float32) * 0.5).to(tl.int32)", [-1, -1, 0, 0]),
        ("tl.inline_asm_elementwise('sub.s32 $0, $1, $2;', '', [i * 4, i], 0, 1, 1)", [0, 3, 6, 9]),
        ("tl.cumsum(i, 0, reverse=True)", [6, 6, 5, 3]),
        ("tl.associative_scan(i % 2 * (i + 4), 0, latest)", [0, 5, 5, 7]),
        ("tl.histogram(i // 3, 4, mask=i > 0)", [2, 1, 0, 0]),
        ("tl.gather(i * 10, 3 - i, 0)", [30, 20, 10, 0]),
        ("tl.argmax(i[:, None] // 2 * i[None, :], 0)", [0, 2, 2, 2]),
        ("tl.interleave(tl.arange(0, 2), tl.arange(8, 10))", [0, 8, 1, 9]),
        ("tl.reshape(tl.trans(tl.reshape(i, [2, 2])), [4])", [0, 2, 1, 3]),
    ],
)
def test_values(expression, expected):
    kernel = case(f"tl.store(out + i, {expression})")
    assert model.run(kernel).after["out"][:4].tolist() == expected


def test_a_block_pointer_keeps_within_its_shape():
    body = """
    p = tl.make_block_ptr(out, [2], [2], [-4], [4], [0])
    tl.store(tl.advance(p, [3]), i + 5, boundary_check=[0])
    """
    assert model.run(case(body)).after["out"][:4].tolist() == [6, 0, 7, 0]


def test_control_flow_is_pythons():
    body = """
    total = 0
    k = 0
    for k in range(7, 0, n):
        if k > 3:
            total += k
        else:
            total += 100
    tl.store(out + tl.program_id(0), total * 10 + k)
    if tl.program_id(0) == 0:
        return
    tl.store(out + 2, 1)
    """
    kernel = case(body, programs=2)
    assert model.run(kernel).after["out"][:4].tolist() == [2121, 2121, 1, 0]


@pytest.mark.parametrize(
    "body, settings, rule",
    [
        ("tl.store(out + i // 2, i)", {}, "one store for each address"),
        ("tl.store(out + i, i)", {"programs": 2}, "no race"),
        ("tl.store(out + i, i)\ntl.store(out + 4 + i, tl.load(out + (3 - i)))", {}, "no race"),
        ("tl.store(out + i, i)\ntl.debug_barrier()\nx = tl.load(out)", {"num_ctas": 2}, "no race"),
        ("tl.atomic_add(out + i, i)\ntl.atomic_max(out + i, i)", {}, "one kind of atomic"),
        ("x = tl.atomic_add(out + i // 2, i)", {}, "one store for each address"),
        ("tl.store(out + (i - 1), i)", {}, "before a buffer"),
        ("tl.store(out + i, tl.load(out + 8 + i, i < 2))", {}, "what is masked"),
        ("tl.store(out + i, 1 // i)", {}, "division by zero"),
        ("tl.store(out + i, i * 2000000000)", {}, "overflow"),
        ("tl.store(out + i, i.to(tl.float16) + 2047.0)", {"dtype": "float16"}, "rounding"),
        ("x = tl.sum((i * 2 - 3).to(tl.float16) * 512.0, 0)", {}, "any order"),
        ("x = tl.sum(i.to(tl.int8), 0) + 1", {}, "depends on the release"),
        ("x = (i.to(tl.float32) * 0.0).to(tl.int32, bitcast=True)", {}, "sign is open"),
        ("for k in range(n):\n    i = i.to(tl.int64)", {}, "types that stay"),
        ("if n > 0:\n    x = 1\ntl.store(out, x)", {}, "KeyError"),
        ("while n < 0:\n    pass", {}, "a short run"),
    ],
)
def test_what_has_no_one_result_is_refused(body, settings, rule):
    with pytest.raises(model.Illegal, match=rule):
        model.run(case(body, **settings))


def test_a_barrier_orders_a_programs_accesses():
    body = "tl.store(out + i, i)\ntl.debug_barrier()\ntl.store(out + 4 + i, tl.load(out + (3 - i)))"
    assert model.run(case(body)).after["out"][:8].tolist() == [0, 1, 2, 3, 3, 2, 1, 0]


def test_a_row_may_be_read_back_only_if_each_thread_has_one_element():
    body = "r = tl.arange(0, 64)\ntl.store(out + r, r)\ntl.store(out + 64 + r, tl.load(out + r))"
    assert model.run(case(body, num_warps=2)).after["out"][127] == 63
    for warps in (1, 4):
        with pytest.raises(model.Illegal, match="no race"):
            model.run(case(body, num_warps=warps))


def test_kernels_follow_from_the_seed_and_use_only_what_the_target_has():
    rich = [generator.generate(seed, EVERYTHING) for seed in range(80)]
    again = generator.generate(7, EVERYTHING)
    assert again[0] == rich[7][0] and len({each.body for each, _ in rich}) == len(rich)
    assert all(x.tobytes() == rich[7][1].after[k].tobytes() for k, x in again[1].after.items())
    text = "\n".join(each.body for each, _ in rich)
    optional = ["make_tensor_descriptor", "float8"]
    common = [
        "tl.dot(",
        "flatten=True",
        "num_stages",
        "if ",
        "tl.sum",
        "cumsum",
        "gather",
        "atomic",
    ]
    assert [each for each in common + optional if each not in text] == []
    plain = "\n".join(generator.generate(seed, ())[0].body for seed in range(30))
    assert [each for each in [*optional, "warp_specialize", "dot_scaled"] if each in plain] == []


def test_edits_end_at_the_smallest_kernel():
    body = """
    N: tl.constexpr = 64
    x = tl.arange(0, N) * 3
    for k in tl.range(n, 4, num_stages=2):
        if k > 0:
            x = x + tl.cumsum(tl.where(x < 9, x, 1), 0, reverse=True)
    tl.store(out + i, i)
    tl.store(out + 4 + tl.arange(0, N), x, x > n)
    """
    kernel = case(body, num_warps=2)
    while found := next((x for _, x, _ in edits.legal(kernel, 0) if "cumsum" in x.body), None):
        kernel = found
    assert len(kernel.body.splitlines()) <= 3 and kernel.options == {}
    assert [x for x in ("for ", "if ", "where", "reverse", "64", "> n") if x in kernel.body] == []
