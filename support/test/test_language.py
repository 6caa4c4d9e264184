"""`with` blocks, regions, composite values, flags and syntax, run on each device."""

import ast

import corpus
import pytest
import triton
import triton.language as tl
import triton_probe as pl

import triton_graft
from triton_graft import language
from triton_graft._pipeline.host import Run


@pytest.fixture
def probe(register):
    extension = register()
    options = {"action": "lower"}
    extension.add_pass("probe", at="source", options=options, when=lambda c: c.is_flagged)
    return extension


@pytest.fixture
def run(probe, device):
    """Runs a kernel on 0, 1, ... 15, and returns what it leaves first."""

    def run(kernel, n=3):
        x = device.array(range(16))
        kernel[(1,)](x, n)
        return x[0].item()

    return run


def messages(error):
    """Triton 3.3 leaves a builtin's message in the error's cause."""
    return f"{error} {messages(error.__cause__)}" if error else ""


@triton.jit
def square(x):
    return x * x


@triton.jit
def unrolled_block(X, n):
    total = 0.0
    with pl.unrolled(3) as i:
        total += tl.load(X + i + 1)
        last = total
    tl.store(X, total + last)


@triton.jit
def two_items(X, n):
    total = 0.0
    with pl.unrolled(2) as i, pl.unrolled(i + 2) as j:
        total += 10 * i + j
    tl.store(X, total)


@triton.jit
def block_in_a_loop(X, n):
    total = 0.0
    for i in range(n):
        with pl.scope():
            if i > 0:
                total += tl.load(X + i)
            with pl.scope():
                total *= 2
    tl.store(X, total)


@triton.jit
def loop_in_a_block(X, n):
    total = 0.0
    with pl.scope():
        SCALE: tl.constexpr = 4
        for i in range(n):
            total += tl.load(X + i + 1)
        target = X + 0
    tl.store(target, total + tl.sum(tl.arange(0, SCALE)))


@triton.jit
def assignments_dropped(X, n):
    value = 7.0
    with pl.scope(keep=False):
        value = 1.0
        tl.store(X + 1, value + 4)
    tl.debug_barrier()
    tl.store(X, value + tl.load(X + 1))


@triton.jit
def region_with_arguments(X, n):
    tl.store(X, tl.sum(pl.iterate(square, tl.load(X + tl.arange(0, 4)), 2)))


@triton.jit
def carried_by_loops(X, n):
    at, total = pl.cursor(X, 2), 0.0
    for _ in range(n):
        at = at.next()
        total += at[1]
    while at[0] < 10:
        at = at.next()
    tl.store(X, total + at.step * at[0])


@triton.jit
def carried_by_a_branch(X, n):
    at = pl.cursor(X, 2)
    if n > 2:
        at = at.next().next()
    else:
        at = at.next()
    with at.value() as value:
        tl.store(X, value)


@triton.jit
def advanced(at):
    return at.next()


@triton.jit
def swapped(both, extra):
    return pl.pair(both.items[1], both.items[0]), extra[0].next()


@triton.jit
def carried_by_calls(X, n):
    # One function, for two types that differ only at compile time.
    two, three = advanced(pl.cursor(X, 2)), advanced(at=pl.cursor(X, 3))
    both, five = swapped(pl.pair(two, three), (pl.cursor(X, 5), n))
    tl.store(X, 100 * both.items[0][0] + 10 * both.items[1].next()[0] + five[0])


@triton.jit
def carried_by_regions(X, n):
    at = pl.iterate(advanced, pl.cursor(X, 2), 3)
    with pl.scope():
        at = at.next()
    tl.store(X, at[0])


@triton.jit
def one_behind(X, n):
    at = pl.cursor(X, 2)
    behind = at
    for _ in range(n):
        behind = at
        at = at.next()
    tl.store(X, behind[0])


@triton.jit
def skipped(at):
    return at + 1, tl.program_id(0) + 2 + at


@triton.jit
def operators(X, n):
    first, second = skipped(pl.cursor(X, 2) + 1)
    tl.store(X, 10 * first[0] + second[0])


@triton.jit
def scaled(value):
    return value.get()


@triton.jit
def types_that_print_alike(X, n):
    x = tl.load(X + 1)
    total = scaled(pl.scaling(x, 0, 1)) + scaled(pl.scaling(x, 1, 1)) + scaled(pl.scaling(x, 0, 3))
    tl.store(X, total)


CASES = [
    (one_behind, 4),
    (operators, 44),
    (types_that_print_alike, 10 + 100 + 30),
    (unrolled_block, 12),
    (two_items, 34),
    (block_in_a_loop, 8),
    (loop_in_a_block, 12),
    (assignments_dropped, 12),
    (region_with_arguments, 98),
    (carried_by_loops, 35),
    (carried_by_a_branch, 4),
    (carried_by_calls, 345),
    (carried_by_regions, 8),
]


@pytest.mark.parametrize("kernel, expected", CASES, ids=[each.__name__ for each, _ in CASES])
def test_results(run, kernel, expected):
    assert run(kernel) == expected


@pytest.mark.parametrize("target", [corpus.HOPPER, corpus.MI300], ids=["cuda", "hip"])
def test_each_compiles_for_a_gpu(probe, target):
    for kernel, _ in CASES:
        assert "graft_op" not in corpus.build(kernel, target).asm["ttir"]


@triton.jit
def retyped_in_a_loop(X, n):
    at = pl.cursor(X, 2)
    for _ in range(n):
        at = pl.cursor(at.pointer, 3)


@triton.jit
def retyped_in_a_branch(X, n):
    at = pl.cursor(X, 2)
    if n > 2:
        at = pl.cursor(at.pointer, 3)


@language.builtin
def move(builder, both):
    both.items = both.items[::-1]


@triton.jit
def changed_in_place(X, n):
    both = pl.pair(n, n + 1)
    for _ in range(n):
        move(both)


@language.builtin
def leave_a_set(builder):
    builder.data(pl.probe())["seen"] = {1}


@triton.jit
def data_that_is_not_json(X, n):
    leave_a_set()


@triton.jit
def as_hides_a_variable(X, n):
    with pl.scope() as n:  # noqa: F811
        pass
    tl.store(X, n)


@triton.jit
def returns_from_a_block(X, n):
    with pl.scope():
        return


@triton.jit
def block_without_with(X, n):
    pl.scope()


@triton.jit
def region_left_over(X, n):
    pl.misuse_region(0)


@triton.jit
def region_used_twice(X, n):
    pl.misuse_region(2)


@triton.jit
def unknown_terminator(X, n):
    pl.misuse_region(1, "probe.absent")


@triton.jit
def writes_a_number(X, n):
    pl.copy(n, X)


@pytest.mark.parametrize(
    "kernel, message, line",
    [
        (retyped_in_a_loop, "step=3", "for _ in range(n)"),
        (retyped_in_a_branch, "step=3", "if n > 2"),
        (changed_in_place, "make a new Pair", "move(both)"),
        (data_that_is_not_json, "not JSON", "test_language.py:"),
        (as_hides_a_variable, "`n` is already a variable", "with pl.scope() as n"),
        (returns_from_a_block, "cannot hold a `return`", "with pl.scope()"),
        (block_without_with, "write `with scope(...):`", "pl.scope()"),
        (region_left_over, "exactly one op", "pl.misuse_region(0)"),
        (region_used_twice, "exactly one op", "pl.misuse_region(2)"),
        (unknown_terminator, "defines the op 'probe.absent'", "pl.misuse_region(1"),
        (writes_a_number, "operand 0 of probe.copy is in `writes`", "pl.copy(n, X)"),
    ],
    ids=lambda each: getattr(each, "__name__", ""),
)
def test_mistakes_name_their_line(probe, kernel, message, line):
    with pytest.raises((triton.CompilationError, triton_graft.CompileError)) as caught:
        corpus.build(kernel)
    assert message in messages(caught.value)
    assert line in messages(caught.value)


@triton.jit
def flagging():
    pl.flag()


@triton.jit
def flagged_in_a_helper(X):
    flagging()


def test_only_a_flagged_kernel_starts_the_host(probe, register, monkeypatch):
    calls, execute = [], Run.execute
    monkeypatch.setattr(Run, "execute", lambda run: calls.append(run.kernel) or execute(run))
    register("other").add_pass("cse", when=lambda compilation: compilation.is_flagged)
    for kernel in block_in_a_loop, corpus.increment, flagged_in_a_helper, corpus.matmul:
        corpus.build(kernel)
    assert calls == ["block_in_a_loop", "flagged_in_a_helper"]


def test_a_flag_needs_its_extension(probe):
    with triton_graft.disabled("probe"), pytest.raises(triton.CompilationError) as caught:
        corpus.build(flagged_in_a_helper)
    assert "'probe', which is off" in messages(caught.value)


@language.builtin
def note_lines(builder):
    builder.data(pl.probe())["lines"] = [line for _, line in builder.lines]
    builder.data(pl.probe())["warps"] = builder.options.num_warps


@triton.jit
def noting():
    note_lines()


@triton.jit
def notes(X):
    noting()


def test_a_builtin_leaves_data_and_knows_its_lines(probe):
    lines = [each.fn.__code__.co_firstlineno + 2 for each in (noting, notes)]
    data = triton_graft.kernel_data(corpus.build(notes, num_warps=2), "probe")
    assert data == {"lines": lines, "warps": 2}
    assert language.current_builder() is None


@triton.jit
def strange_syntax(X, n):
    value = -tl.load(X + 5)
    del value
    tl.store(X, value)  # noqa: F821


def test_syntax_and_operations_follow_their_extension(probe, run):
    def double(builder, node):
        value = builder.variables[node.targets[0].id]
        builder.assign(node.targets[0].id, builder.call(value.__add__, value))

    @probe.patcher
    def install(patch):
        language.wrap_syntax(patch, ast.Delete, double)
        language.wrap_operation(patch, ["absent", "minus"], lambda operations, stock, input: input)

    assert run(strange_syntax) == 10
    with triton_graft.disabled("probe"), pytest.raises(triton.CompilationError, match="Delete"):
        run(strange_syntax)


def test_a_composite_cannot_have_slots():
    with pytest.raises(TypeError, match="cannot have slots"):
        type("Slim", (language.Composite,), {"__slots__": ("x",)})


@pytest.mark.only_if(corpus.RELEASE != "3.3", reason="a constexpr of Triton 3.3 hides attributes")
def test_a_composite_that_is_a_constexpr_is_in_the_key(python):
    script = """
import dataclasses, numpy as np, triton, triton.language as tl, triton_graft_cpu
from triton_graft.language import Composite, builtin

@dataclasses.dataclass(frozen=True)
class Setting(Composite):
    base: int

    @builtin
    def get(self, builder):
        return self.base * FACTOR

@triton.jit
def kernel(X, SETTING: tl.constexpr):
    tl.store(X, SETTING.get())

kernel[(1,)](x := np.zeros(1, np.int32), Setting(3))
print(x[0])
"""
    assert [python(script.replace("FACTOR", each)) for each in "25"] == ["6\n", "15\n"]


def test_patchers_run_in_the_order_of_their_extensions(register, device):
    """The key does not say in which order they were imported."""

    def adding(number):
        def minus(operations, stock, input):
            return operations.add(operations.mul(stock(input=input), 2, False), number, False)

        return lambda patch: language.wrap_operation(patch, "minus", minus)

    register("second").patcher(adding(100))
    register("first").patcher(adding(1))
    negated[(1,)](x := device.array([1]))
    assert x[0] == 2 * (2 * -1 + 1) + 100


def test_a_wrapper_further_down_may_name_its_parameters_as_it_likes(register, device):
    def minus(operations, stock, input):
        return operations.add(stock(input=input), 1, False)

    owner = getattr(tl.semantic, "TritonSemantic", tl.semantic)
    register("first").patcher(
        lambda patch: patch.wrap(owner, "minus", lambda stock, one, other: stock(one, other))
    )
    register("second").patcher(lambda patch: language.wrap_operation(patch, "minus", minus))
    negated[(1,)](x := device.array([5]))
    assert x[0] == -4


@triton.jit
def negated(X):
    tl.store(X, -tl.load(X))


@pytest.mark.parametrize("dtype, want", [(tl.float32, -4), (tl.int32, -5)])
def test_a_replacement_gets_only_the_calls_that_pass_its_test(register, device, dtype, want):
    def minus(operations, stock, input):
        return operations.add(stock(input=input), 1, False)

    when = "input", lambda input: input.dtype == dtype
    extension = register(f"only_{dtype}")
    extension.patcher(lambda patch: language.wrap_operation(patch, "minus", minus, when))
    negated[(1,)](x := device.array([5]))
    assert x[0] == want
    with pytest.raises(triton_graft.GraftError, match="minus has no argument absent"):
        language.wrap_operation(triton_graft.Patch(), "minus", minus, ("absent", bool))


def test_an_operation_that_no_release_has():
    with pytest.raises(triton_graft.GraftError, match="no operation absent"):
        language.wrap_operation(triton_graft.Patch(), "absent", print)
