"""Programs that test_torch_compile.py runs in processes of their own, as `FILE NAME DEVICE`."""

import concurrent.futures
import glob
import logging
import os
import sys
import time
from unittest import mock

import torch
import triton
import triton.language as tl
import triton_probe
from torch._dynamo.utils import counters
from torch._inductor import config
from torch._inductor.async_compile import AsyncCompile

import triton_graft

DEVICE = sys.argv[2]


def show(*values):
    print(*(int(each.flatten()[0]) if torch.is_tensor(each) else each for each in values), end=" ")


def ones(requires_grad=False):
    return torch.ones(64, device=DEVICE, requires_grad=requires_grad)


def use_workers():
    config.compile_threads = 2
    AsyncCompile.warm_pool()
    while not AsyncCompile().use_process_pool():
        time.sleep(0.1)


def workers_and_caches():
    use_workers()
    compiled = torch.compile(lambda x: x + 1)
    show(compiled(ones()))
    import doubling

    show(compiled(ones()))
    with triton_graft.disabled("doubling"):
        show(compiled(ones()))
    show(compiled(ones()))
    doubling.extension.configure(action="copy")
    show(compiled(ones()), counters["stats"]["unique_graphs"])


@triton.jit
def fill(X, VALUE: tl.constexpr):
    tl.store(X + tl.arange(0, 64), VALUE)


@triton.jit
def add_five(X, Y):
    tl.store(Y + tl.arange(0, 64), tl.load(X + tl.arange(0, 64)) + 5)


class WithOwnBackward(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return x * 2

    @staticmethod
    def backward(context, gradient):
        add_five[(1,)](gradient, out := torch.empty_like(gradient))
        return out


def filled(x, value=777.0):
    fill[(1,)](out := torch.empty_like(x), value)
    return out


def backward_after_a_switch():
    import doubling  # noqa: F401

    model = torch.compile(lambda x: WithOwnBackward.apply(x))
    loss = model(x := ones(True))
    with triton_graft.disabled("doubling"):
        show(torch.compile(filled)(ones()))
        loss.backward(ones())
        model(y := ones(True)).backward(ones())
    model(z := ones(True)).backward(ones())
    show(x.grad, y.grad, z.grad)


def backward_with_a_patcher():
    from triton.compiler.code_generator import CodeGenerator

    extension = triton_graft.register("literals", __name__)

    @extension.patcher
    def five_is_nine(patch):
        stock = CodeGenerator.visit_Constant
        patch.attribute(
            CodeGenerator,
            "visit_Constant",
            lambda self, node: tl.constexpr(9) if node.value == 5 else stock(self, node),
        )

    model = torch.compile(lambda x: WithOwnBackward.apply(x))
    loss = model(x := ones(True))
    with triton_graft.disabled("literals"):
        loss.backward(ones())
        add_five[(1,)](ones(), eager := ones())
    show(x.grad, eager)


def import_while_tracing():
    def imports(x):
        import doubling  # noqa: F401

        return x + 2

    compiled = torch.compile(lambda x: x + 1)
    show(compiled(ones()), torch.compile(imports)(ones()), compiled(ones()))


def switch_in_another_thread():
    import doubling

    def backend(graph, inputs):
        compiled = torch._inductor.compile(graph, inputs)
        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            pool.submit(doubling.extension.disable).result()
        return compiled

    compiled = torch.compile(lambda x: x + 1, backend=backend)
    show(compiled(ones()), compiled(ones()))
    doubling.extension.enable()
    show(compiled(ones()), counters["stats"]["unique_graphs"])


def many_switches():
    extension = triton_graft.register("counter", __name__, options={"count": 0})
    keep_no_guard = getattr(torch.compiler, "skip_all_guards_unsafe", None)
    options = {"guard_filter_fn": keep_no_guard} if keep_no_guard else {}
    compiled = torch._dynamo.optimize("eager", nopython=True, **options)(lambda x: x + 1)
    for count in range(12):
        extension.configure(count=count)
        compiled(ones())
    show(counters["stats"]["unique_graphs"])


def precompiled():
    torch._dynamo.config.caching_precompile = True
    compiled = torch.compile(filled)
    show(compiled(ones()))
    import doubling  # noqa: F401

    show(compiled(ones()))
    torch.compiler.save_cache_artifacts()


def precompiled_again():
    torch._dynamo.config.caching_precompile = True
    show(torch.compile(filled)(ones()))


def checked_mode():
    import triton_graft_cpu

    use_workers()
    compiled = torch.compile(lambda x: fill[(1,)](x, 1.0))
    for setting in "0", "1", "0":
        os.environ["GRAFT_CPU_CHECK"] = setting
        try:
            compiled(torch.zeros(100)[:60])
            show("unchecked")
        except triton_graft_cpu.OutOfBoundsError:
            show("caught")


def failing():
    import doubling  # noqa: F401

    show(torch.compile(lambda x: x + 1)(ones()))


def overlap():
    import doubling_if_overlapping  # noqa: F401

    use_workers()

    def both(x):
        add_five[(1,)](x, apart := torch.empty_like(x))
        add_five[(1,)](x, x)
        return apart, x

    show(*torch.compile(both)(ones()))


@triton.jit
def store_one(X, n):
    tl.store(X, 1.0)


def hidden_argument():
    import launch_additions  # noqa: F401

    use_workers()

    @torch.compile(fullgraph=True)
    def compiled(x):
        store_one[(1,)](x, 2)
        return x

    first = int(compiled(ones())[0])
    show(int(compiled(ones())[0]) - first, counters["stats"]["unique_graphs"])


def hidden_argument_in_a_generated_kernel():
    import launch_additions  # noqa: F401

    use_workers()
    compiled = torch.compile(lambda x: x.sum())
    first = int(compiled(ones()))
    show(int(compiled(ones())) - first)


def facts_of_dynamic_sizes():
    import launch_additions

    launch_additions.extension.configure(action="facts")
    use_workers()

    @torch.compile(dynamic=True, fullgraph=True)
    def compiled(x):
        store_one[(1,)](x, x.numel())
        return x

    for size in 6, 12, 24, 6:
        show(compiled(torch.ones(size, device=DEVICE)))
    # None is for no knowledge, since the first is for the example's size.
    show(len(glob.glob(f"{os.environ['TRITON_CACHE_DIR']}/*/store_one*.ttir")))
    show(counters["stats"]["unique_graphs"])


@triton.jit
def store_through_regions(X):
    at = triton_probe.iterate(next_element, X, 2)
    with triton_probe.scope():
        target = at - 2
    tl.store(target, 5.0)


@triton.jit
def next_element(pointer):
    return pointer + 1


def writes_through_regions():
    import launch_additions

    launch_additions.extension.configure(action="lower")

    @torch.compile(fullgraph=True)
    def compiled(x):
        store_through_regions[(1,)](y := x + 1)
        return y * 2

    show(compiled(ones()))


@triton.jit
def scaled(x):
    return x * factor()


@triton.jit
def scale(X, Y):
    at = tl.arange(0, 64)
    tl.store(Y + at, scaled(tl.load(X + at)) + scaling.factor() * 100)


def import_scaling():
    global scaling, factor
    import scaling
    from scaling import factor

    # PyTorch only logs it, if it cannot tell what a kernel writes.
    logger = logging.getLogger("torch._dynamo")
    logger.addFilter(lambda record: "every input is mutated" not in str(record.msg) or show("lost"))


def launch_options():
    import_scaling()
    use_workers()

    def launches(x, n):
        outputs = [torch.empty_like(x) for _ in range(4)]
        scale[(1,)](x, outputs[0], factors=(2, n))
        scale[(1,)](x, outputs[1], factors=[5], num_warps=2)
        scale[(1,)](x, outputs[2], factors=None)
        scale[(1,)](x, outputs[3], factors=(7,))
        return outputs

    compiled = torch.compile(launches, fullgraph=True)
    show(*compiled(ones(), 3), compiled(ones(), 4)[0])
    show(*torch.compile(launches, fullgraph=True, backend="aot_eager")(ones(), 1))


def tuned_launch_options():
    import_scaling()
    same = [triton.Config({}, factors=(2, 3)), triton.Config({}, factors=(3, 2))]
    tuned = triton.autotune(same, key=[])(scale)
    warps = triton.autotune([triton.Config({}, num_warps=n) for n in (1, 2)], key=[])(scale)

    @torch.library.triton_op("test::scale", mutates_args=())
    def wrapped(x: torch.Tensor) -> torch.Tensor:
        torch.library.wrap_triton(scale)[(1,)](x, y := torch.empty_like(x), factors=(3,))
        return y

    @torch.compile(fullgraph=True)
    def compiled(x):
        tuned[(1,)](x, y := torch.empty_like(x))
        warps[(1,)](x, z := torch.empty_like(x), factors=(4,))
        return y, z, wrapped(x)

    from torch._inductor.runtime.triton_heuristics import CachingAutotuner

    with mock.patch.object(
        CachingAutotuner, "bench", autospec=True, side_effect=lambda *args, **kwargs: 1.0
    ) as bench:
        show(*compiled(ones()), "tuned" if bench.called else "cached")


@triton.jit
def accessing(BLOCK, MADE, PART, SOURCE, UNUSED, host, host_source):
    triton_probe.copy(BLOCK + tl.arange(0, 32), SOURCE)
    triton_probe.copy(tl.make_tensor_descriptor(MADE, [64, 64], [64, 1], [8, 8]), host_source)
    triton_probe.copy(triton_probe.pair(tl.program_id(0), PART), 1)
    triton_probe.copy(host, SOURCE)


def accesses():
    import launch_additions  # noqa: F401
    from torch._higher_order_ops import triton_kernel_wrap as wrap

    arguments = {name: ones().view(8, 8) for name in accessing.arg_names}
    describe = wrap.create_tma_stable_metadata
    fields = [8, 8], "triton.tools.tensor_descriptor", "TensorDescriptor"
    metadata = describe(*fields[: describe.__code__.co_argcount])
    descriptors = dict.fromkeys(["host", "host_source"], metadata)
    with mock.patch("torch.utils._triton.has_triton_tensor_descriptor_host_tma", lambda: True):
        if not hasattr(wrap, "identify_accessed_tensors"):
            show(*sorted(wrap.identify_mutated_tensors(accessing, arguments, descriptors)))
            return show("| unknown")
        found = wrap.identify_accessed_tensors(accessing, arguments, descriptors).read_writes
    show(*sorted(it.name for it in found.writes), "|", *sorted(it.name for it in found.reads))


def watched_compilations():
    from triton_graft import compilations

    use_workers()
    with compilations.watch(lambda kernel: show("tt.store" in kernel.asm["ttir"])):
        config.triton.autotune_pointwise = False
        torch.compile(lambda x: x + 1)(ones())


if __name__ == "__main__":
    config.compile_threads = 1
    if DEVICE == "cpu":
        import triton_graft_cpu  # noqa: F401

        config.cpu_backend = "triton"
    globals()[sys.argv[1]]()
