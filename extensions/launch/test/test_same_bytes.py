"""NVIDIA's library gets the same launch, byte for byte, as from Triton's own launcher."""

import ctypes
import random
import threading

import pytest
import triton
import triton.language as tl
from stub_gpu import DEVICE, MAPPED, Tensor

import triton_graft
from triton_graft import features

HAS_DESCRIPTORS = features.has("host_descriptors")


def attempts(gpu, launch, *rounds):
    """What the library gets for each round of arguments, or the error."""
    log = []
    for arguments in rounds:
        gpu.launches.clear()
        try:
            launch(*arguments)
            log.append(list(gpu.launches))
        except Exception as error:
            log.append((type(error), str(error), list(gpu.launches)))
    return log


@triton.jit(do_not_specialize=["a", "b", "c"])
def mixed(p, a, b, c, flag, real, nothing, pair, one, SIZE: tl.constexpr, last=2.5):
    tl.store(p + tl.arange(0, SIZE), tl.sum(tl.load(p + tl.arange(0, SIZE))))


def test_plain_arguments(gpu, compare, remarks):
    def launch(rng):
        gpu.stream, gpu.device = rng.choice([0, 2**47]), rng.randrange(2)
        grid = [rng.choice([1, 7, 2**16, True, 0, -1]) for _ in range(rng.randrange(1, 4))]
        pointer = Tensor(
            rng.choice([0, 4096, MAPPED + DEVICE] + [DEVICE] * 5) + 16 * rng.randrange(2)
        )
        numbers = (
            rng.randrange(-(2**31), 2**31),
            -rng.randrange(2**32, 2**63),
            rng.randrange(2**63, 2**64),
        )
        real = rng.choice([rng.gauss(0, 1), -0.0, 1e300, 1e-46, float("nan")])
        pair = (Tensor(DEVICE + 4), (rng.randrange(1, 99) * 16, None, 1, rng.random()))
        mixed[grid](pointer, *numbers, rng.random() < 0.5, real, None, pair, 1, SIZE=1024)

    def program():
        return attempts(gpu, launch, *([random.Random(seed)] for seed in range(400)))

    assert compare(program) > 300
    assert "mixed is dispatched and launched in C++" in remarks()


@triton.jit(do_not_specialize=range(11))
def annotated(
    i8: tl.int8,
    i16: tl.int16,
    i32: tl.int32,
    i64: tl.int64,
    u8: tl.uint8,
    u16: tl.uint16,
    u32: tl.uint32,
    u64: tl.uint64,
    fp32: tl.float32,
    fp64: tl.float64,
    flag: tl.int1,
):
    pass


def test_declared_types_at_their_limits(gpu, compare):
    limits = [
        sign * 2**bits + step
        for bits in (7, 8, 15, 16, 31, 32, 63)
        for sign in (1, -1)
        for step in (-1, 0)
    ]
    usual = [5] * 8 + [0.1, 0.1, True]
    rounds = [usual] * 2
    for place in range(len(usual)):
        for value in [0, -1, True, 2**64 - 1, *limits] if place not in (8, 9) else [-1.0, 1e39]:
            rounds += [[*usual[:place], value, *usual[place + 1 :]]] * 2
    # Where the declared type is ignored, each width of integer would be another kernel.
    rounds = rounds[:4] if triton.__version__.startswith("3.3") else rounds
    assert (
        compare(lambda: attempts(gpu, lambda *it: annotated[(1,)](*it), *rounds))
        >= len(rounds) // 3
    )


@triton.jit
def small(p, n):
    tl.store(p, n)


@triton.jit
def halves(p, x: tl.float16, y: tl.bfloat16):
    pass


@triton.jit
def with_scratch(p, n):
    described = tl.make_tensor_descriptor(p, [n], [1], [32])
    described.store([0], described.load([0]) + 1)


@pytest.mark.parametrize(
    "options, words",
    [
        ({"num_warps": 16, "launch_cooperative_grid": True}, "and launched in C++"),
        pytest.param(
            {"launch_pdl": True, "launch_cooperative_grid": True},
            "and launched in C++",
            marks=pytest.mark.only_if(
                HAS_DESCRIPTORS, reason="this Triton has no dependent launches"
            ),
        ),
        ({"num_ctas": 2}, "to Triton's launcher: it has clusters"),
    ],
)
def test_launch_options(gpu, compare, remarks, options, words):
    kernel = triton.jit(small.fn)
    vars(small.fn).clear()
    rounds = [[{}], [options]] * 3
    assert compare(lambda: attempts(gpu, lambda it: kernel[(3,)](Tensor(), 5, **it), *rounds)) == 4
    assert words in remarks().splitlines()[-1]


@pytest.mark.only_if(HAS_DESCRIPTORS, reason="this Triton has neither")
def test_scratch_memory_and_short_floats(gpu, compare):
    triton.set_allocator(lambda size, alignment, stream: Tensor(DEVICE + size))

    def launch(n):
        with_scratch[(n,)](Tensor(), 64)
        halves[(1,)](Tensor(), n / 7, n / 7)

    assert compare(lambda: attempts(gpu, launch, [1], [2], [3])) == 4


@triton.jit
def three(a, n, b, c):
    c.store([0, n], a.load([0, 0]) + b.load([n, 0]))


@pytest.mark.only_if(HAS_DESCRIPTORS, reason="this Triton has no host descriptors")
def test_descriptors(gpu, compare):
    from triton.tools.tensor_descriptor import TensorDescriptor

    def describe(rng):
        made = object.__new__(TensorDescriptor)
        base = Tensor(DEVICE + rng.choice([0, 16] * 20 + [8]))
        shape = rng.choice([list, tuple])([rng.choice([64, 99] * 20 + [2**31]), 32])
        vars(made).update(base=base, shape=shape, strides=[rng.choice([32, 2**33]), 1])
        vars(made).update(padding=rng.choice(["zero", "nan"]), round_f32_to_tf32=rng.random() < 0.2)
        made.block_shape = [16, 32]
        return made

    def launch(rng):
        a, b, c = (describe(rng) for _ in range(3))

        def grid(named):
            named["a"].shape = [128, 32] if rng.random() < 0.2 else named["a"].shape
            return (1,)

        three[grid](a, 32, b, c)

    def program():
        encodings.value = 0
        return attempts(gpu, launch, *([random.Random(seed)] for seed in range(500)))

    encodings = ctypes.c_long.in_dll(gpu.library, "encodings")
    assert compare(program) > 450 and encodings.value < 750


def test_a_grid_function_that_changes_the_arguments(gpu, compare):
    def launch(change):
        small[lambda named: change(named) or (1,)](Tensor(), 5)

    changes = [len, lambda it: it.update(n=7), lambda it: setattr(it["p"], "address", 2 * DEVICE)]
    rounds = [[lambda it, each=each: each(it) and None] for each in changes] * 2
    assert compare(lambda: attempts(gpu, launch, *rounds)) == 5


def test_errors_are_tritons(gpu, compare):
    def launch(pointer, status, grid=(1,)):
        gpu.status = status
        small[grid](pointer, 5)

    rounds = [
        [Tensor(), 0],
        [Tensor(4096), 0],
        [Tensor(), 719],
        [Tensor(), 0, (1.5,)],
        [Tensor(), 0, (2**31,)],
    ]
    assert compare(lambda: attempts(gpu, launch, *rounds)) == 4
    with pytest.raises(ValueError, match="cpu tensor"):
        launch(Tensor(4096), 0)


def test_a_new_thread_gets_a_context(gpu, compare):
    def launch():
        thread = threading.Thread(target=lambda: small[(1,)](Tensor(), 5))
        thread.start()
        thread.join()

    assert compare(lambda: attempts(gpu, launch, [], [], [])) >= 2 and gpu.launches


@triton.jit
def copy(x, y, z):
    tl.store(y, tl.load(x))


def test_versions_for_launch_facts(gpu, compare):
    extension = triton_graft.register("versions", __name__, launch_facts=["overlap", "large"])

    @extension.hook("source")
    def choose(compilation):
        compilation.depend_on_overlap([(0, 1)])
        warps = 1 << compilation.arguments_may_overlap + 2 * compilation.may_be_large("x")
        compilation.set_options(num_warps=warps)

    def launch(rng):
        sizes = [rng.choice([16, 32, 2**31]) for _ in range(3)]
        copy[(1,)](*(Tensor(DEVICE + rng.choice([0, 16, 2**33]), size=it) for it in sizes))

    try:
        rounds = lambda: ([random.Random(seed)] for seed in range(300))  # noqa: E731
        assert compare(lambda: attempts(gpu, launch, *rounds())) > 200
        assert len({it[0]["sizes"][3] for it in attempts(gpu, launch, *rounds())}) == 4
    finally:
        extension.disable()
