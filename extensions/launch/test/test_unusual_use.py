"""Programs that copy, replace or misuse what a launch relies on get what Triton gives them."""

import collections
import copy
import functools
import weakref
from unittest import mock

import numpy as np
import pytest
import triton
import triton.language as tl
from stub_gpu import DEVICE, Tensor
from test_same_bytes import attempts
from test_surroundings import run_program

import triton_graft
from triton_graft import dispatch
from triton_graft_launch import count


def put(x, VALUE: tl.constexpr = 1):
    tl.store(x, VALUE)


def stored(kernel, *args, **kwargs):
    x = np.zeros(1, np.int32)
    kernel[(1,)](x, *args, **kwargs)
    return x[0]


@pytest.fixture
def kernel():
    made = triton.jit(put)
    vars(put).clear()
    assert stored(made) == stored(made) == 1
    return made


def put_size(x, SETTINGS: tl.constexpr):
    tl.store(x, SETTINGS.size)


class Settings:
    """The `repr` stands for Python's own, whose address a later object may have."""

    def __init__(self, size, address):
        self.size, self.address = size, address

    def __repr__(self):
        return f"<Settings at {self.address}>"

    def __eq__(self, other):
        return isinstance(other, Settings) and self.size == other.size

    def __hash__(self):
        return self.size


@pytest.mark.only_if(hasattr(triton.runtime.jit, "compute_cache_key"), reason="it goes by repr")
@pytest.mark.parametrize("wrap", [lambda it: it, tl.constexpr], ids=["plain", "wrapped"])
def test_a_constant_with_the_text_of_an_earlier_one(wrap):
    kernel = triton.jit(put_size)
    rounds = (1, "a"), (1, "b"), (1, "b"), (2, "b"), (1, "a")
    assert [stored(kernel, wrap(Settings(*each))) for each in rounds] == [1, 1, 1, 2, 1]


@pytest.mark.only_if(hasattr(triton, "constexpr_function"), reason="this Triton has none")
def test_an_edited_constexpr_function_is_another_constant(compare):
    def program():
        function, kernel = triton.constexpr_function(one), triton.jit(ignore)
        found = [kernel[(1,)](function) for _ in range(2)]
        function._unsafe_update_src("def one():\n    return 2\n")
        return [kernel[(1,)](function) is each for each in found]

    def one():
        return 1

    def ignore(FUNCTION: tl.constexpr):
        pass

    assert compare(program) == 2


def test_a_parameter_with_the_name_of_an_option(compare, remarks):
    @triton.jit
    def ignore(debug: tl.constexpr):
        pass

    def program():
        seen = []
        for _ in range(3):
            ignore[lambda named: seen.append(repr(named["debug"])) or (1,)](debug=None)
        return seen

    assert compare(program) == 0 and "parameter debug has the name of an option" in remarks()


def test_a_pointer_that_is_a_tuple_too(kernel):
    class Pointer(collections.namedtuple("Pointer", "address offset")):
        dtype = tl.int32

        def data_ptr(self):
            return self.address + self.offset

    assert dispatch.kind_of(Pointer) is dispatch.Kind.OTHER


def test_an_integer_for_a_declared_pointer(gpu, compare):
    @triton.jit
    def declared(p: tl.pointer_type(tl.int32)):
        pass

    rounds = [[DEVICE], [DEVICE], [-DEVICE]]
    native = compare(lambda: attempts(gpu, lambda it: declared[(1,)](it), *rounds))
    assert native == 2 or triton.__version__.startswith("3.3")  # That refuses the annotation.


def test_a_negative_address_is_left_to_triton(gpu, compare):
    kernel, rounds = triton.jit(put, do_not_specialize=["x"]), ([Tensor()], [Tensor(-16)])
    gpu.observe(False)  # Triton calls the driver with an exception set.
    try:
        assert compare(lambda: attempts(gpu, lambda it: kernel[(1,)](it), *rounds)) == 0
    finally:
        gpu.observe(True)


def test_a_grid_that_changes_the_arguments_as_it_is_read(kernel):
    class Grid:
        def __init__(self, named):
            self.named, named["x"] = named, np.zeros(1, np.int32)

        def __len__(self):
            self.named["x"] = last
            return 1

        def __getitem__(self, axis):
            return 1

    last = np.zeros(1, np.int32)
    kernel[Grid](np.zeros(1, np.int32))
    assert last[0] == 1


def test_a_subclass_that_tells_more_apart(remarks):
    class Exact(triton.JITFunction):
        def create_binder(self):
            *rest, binder = super().create_binder()

            def bind(x, n, **options):
                bound, (pointer, _), options = binder(x, n, **options)
                return bound, [pointer, ("constexpr", n)], options

            return *rest, bind

    def put_argument(x, n):
        tl.store(x, n)

    kernel = Exact(put_argument)
    assert [stored(kernel, n) for n in (2, 2, 3)] == [2, 2, 3]
    assert "changed how its arguments are specialised" in remarks()


def test_a_copy_of_a_function_has_hooks_of_its_own(kernel):
    twin, seen = copy.copy(kernel), []
    twin.pre_run_hooks = [lambda *args, **kwargs: seen.append(1)]
    before = count()
    assert [stored(each) for each in (twin, kernel) * 2] == [1] * 4
    assert seen == [1, 1] and count() == before + 2


def test_a_copy_of_a_cache_stands_alone(kernel):
    stored(kernel, 2)
    ((device, (kernels, *rest)),) = kernel.device_caches.items()
    one, two = kernels
    kernel.device_caches[device] = (twin := copy.copy(kernels)), *rest
    twin[one] = twin[two]
    assert stored(kernel) == stored(kernel) == 2
    twin[two] = kernels[one]
    assert stored(kernel, 2) == 1


def test_a_kernel_under_two_keys(kernel):
    stored(kernel, 2)
    ((kernels, *_),) = kernel.device_caches.values()
    (one, first), (two, second) = kernels.items()
    kernels[two] = first
    assert stored(kernel, 2) == stored(kernel, 2) == 1
    kernels[two] = second
    assert stored(kernel, 2) == 2


def two_pointers(p, q):
    tl.store(p, tl.load(q))


def test_a_kernel_that_is_given_other_code(gpu):
    kernel, arguments = triton.jit(put), (Tensor(dtype=tl.int32),)
    first, second = kernel[(1,)](*arguments, 1), kernel[(1,)](*arguments, 2)
    stock = first.function
    first.function = second.function
    kernel[(1,)](*arguments, 1)
    first.function = stock
    kernel[(1,)](*arguments, 1)
    first.kernel, first.module = second.kernel, None
    kernel[(1,)](*arguments, 1)
    one, two, *later = (each["code"] for each in gpu.launches)
    assert one != two and later == [two, one, two]


def test_a_kernel_from_an_ir_file(gpu, tmp_path, remarks):
    kernel = triton.jit(two_pointers)
    (path := tmp_path / "kernel.ttir").write_text(kernel[(1,)](Tensor(), Tensor()).asm["ttir"])
    ((kernels, *_),) = kernel.device_caches.values()
    kernels[next(iter(kernels))] = edited = triton.compile(str(path))
    assert [kernel[(1,)](Tensor(), Tensor()) for _ in range(2)] == [edited] * 2
    assert len(gpu.launches) == 3 and "its launch is not understood" in remarks()
    kernels.clear()  # At exit, Triton's bindings complain of IR that is still held.


def test_a_launch_in_the_middle_of_a_switch(monkeypatch):
    """Another thread may see the new extensions while `device_caches` is still the old one."""
    extension = triton_graft.register("midway", __name__)
    kernel = triton.jit(put)
    launch = functools.partial(kernel[(1,)], np.zeros(1, np.int32))
    compiled = launch()
    extension.disable()
    other, old = launch(), kernel.device_caches
    extension.enable()
    try:
        with monkeypatch.context() as patch:
            patch.setattr(triton.JITFunction, "device_caches", old)
            assert launch() is other
        assert launch() is compiled
    finally:
        extension.disable()


def test_a_kernel_with_its_grid_is_like_a_function(kernel):
    held = kernel[(1,)]
    held.note = "mine"
    assert copy.copy(held) is held and copy.deepcopy([held])[0] is held
    wrapper = functools.wraps(held)(lambda: None)
    assert (wrapper.__name__, held.__name__, wrapper.note) == ("<lambda>", "<lambda>", "mine")
    weak = weakref.ref(held)
    del held, wrapper
    assert weak() is None


def test_a_second_grid_is_refused_in_tritons_words(gpu, compare):
    kernel = triton.jit(put)
    compare(lambda: attempts(gpu, lambda: kernel[(1,)](Tensor(), grid=(2,)), []))


def test_a_subscript_that_a_tool_replaces_later(kernel, monkeypatch):
    stock, grids = triton.KernelInterface.__getitem__, []
    replacement = lambda self, grid: grids.append(grid) or stock(self, grid)  # noqa: E731
    monkeypatch.setattr(triton.KernelInterface, "__getitem__", replacement)
    for each in kernel, triton.heuristics({})(kernel), triton.autotune([], [])(kernel):
        assert stored(each) == 1
    assert grids == [(1,)] * 3


def test_a_failed_launch_leaves_no_argument_alive(kernel):
    outer = triton.autotune(
        [triton.Config({"VALUE": each}) for each in (1, 2)], [], do_bench=lambda *_, **__: 1.0
    )(kernel)
    stored(outer)
    weak = weakref.ref(x := np.zeros(1, np.int32))
    with pytest.raises(TypeError):
        outer[(1,)](x, VALUE=3)
    del x
    assert stored(outer) == 1 and weak() is None


def test_an_autotuner_with_one_configuration_has_nargs(kernel):
    outer = triton.autotune([], [])(kernel)
    assert stored(outer) == 1 and outer.nargs is None


def test_a_driver_with_only_what_a_cached_launch_asks(kernel, use_driver):
    active = triton.runtime.driver.active
    names = "get_current_device", "get_current_stream"
    use_driver(collections.namedtuple("Driver", names)(*(getattr(active, it) for it in names)))
    assert stored(kernel) == 1


def test_a_mock_in_place_of_a_kernel(kernel):
    outer = triton.heuristics({"VALUE": lambda named: 2})(kernel)
    outer.fn = mock.Mock()
    outer[(1,)](0)
    outer.fn.run.assert_called_once_with(0, grid=(1,), warmup=False, VALUE=2)


ENDLESS = """
def grid(named):
    put[grid](np.zeros(1))

circle = triton.heuristics({})(put)
circle.fn = circle
for launch in grid, circle[(1,)]:
    try:
        launch({})
    except RecursionError:
        print("refused")
"""

FILTERED = """
stock = triton.Config.all_kwargs
triton.Config.all_kwargs = lambda self: {k: v for k, v in stock(self).items() if k != "OLD"}
"""
TUNED = """
put = triton.autotune([triton.Config({"OLD": 1})], [])(put)
launch()
"""


def test_endless_recursion_and_an_earlier_patch_of_configurations(tmp_path):
    output, _ = run_program(tmp_path, FILTERED, TUNED + "put = put.fn" + ENDLESS)
    assert output == ["2", "2", "refused", "refused"]


def test_an_autotuners_nargs_is_set_during_a_launch(compare):
    @triton.jit
    def note(x, n, BLOCK: tl.constexpr):
        tl.atomic_add(x, n)

    def program():
        x, seen = np.zeros(1, np.int32), []
        hook = lambda named: seen.append(list(outer.nargs or ["none"]))  # noqa: E731
        outer = triton.autotune([triton.Config({"BLOCK": 1}, pre_hook=hook)], [])(note)
        for _ in range(3):
            outer[lambda named: (len(outer.nargs or ()) + 1,)](x, 2)
            outer[lambda named: (len(outer.nargs or ()) + 1,)](x, n=2)
        return [*seen, x[0], outer.nargs]

    assert compare(program) >= 4
    assert program() == [["x", "n"], ["x"]] * 3 + [30, None]
