"""Everyday CUDA code. It must pass both on one real GPU and under --graft-redirect-cuda."""

import copy
import io
import pickle
import threading

import pytest
import torch
import torch.nn.functional as F
import triton
import triton.language as tl

GPU = torch.device("cuda", 0)


@triton.jit
def add_one(x, out):
    lanes = tl.arange(0, 8)
    tl.store(out + lanes, tl.load(x + lanes) + 1)


def launch(x):
    out = torch.empty_like(x)
    with torch.cuda.device(x.device.index):
        add_one[(1,)](x, out)
    return out


def ones(*shape, **options):
    return torch.ones(shape or 8, device="cuda", **options)


def test_all_who_are_asked_describe_one_card():
    driver = triton.runtime.driver.active
    card, target = torch.cuda.get_device_properties(0), driver.get_current_target()
    assert torch.cuda.is_available() and torch.version.cuda and torch.backends.cuda.is_built()
    assert torch.cuda.device_count() == torch.accelerator.device_count() == 1
    assert torch.accelerator.current_accelerator().type == target.backend == "cuda"
    assert torch.cuda.current_device() == driver.get_current_device() == ones().get_device() == 0
    assert driver.get_active_torch_device() == ones().device == GPU
    assert divmod(target.arch, 10) == torch.cuda.get_device_capability() == (card.major, card.minor)
    known = driver.utils.get_device_properties(0)
    assert known["multiprocessor_count"] == card.multi_processor_count
    assert known["max_shared_mem"] == card.shared_memory_per_block_optin
    active = [name for name, it in triton.backends.backends.items() if it.driver.is_active()]
    assert active == ["nvidia"]
    assert repr(ones(1)) == "tensor([1.], device='cuda:0')"
    assert ones().type() == "torch.cuda.FloatTensor" and type(ones()) is torch.Tensor


@pytest.mark.parametrize(
    "text",
    [
        "torch.ones(1, device='cuda:1')",
        "torch.cuda.set_device(1)",
        "torch.accelerator.set_device_index(1)",
        "torch.cuda.device(1).__enter__()",
        "gpu + host",
        "torch.cat([gpu, host])",
        "gpu @ host",
        "torch.tensor(1.0).add_(gpu[0])",
        "host[gpu.long()]",
        "gpu.index_select(0, host.long())",
        "gpu.numpy()",
        "gpu.pin_memory()",
        "gpu.half() @ gpu",
        "torch.rand(2, device='cuda', generator=torch.Generator())",
        "torch.rand(2, generator=torch.Generator('cuda'))",
    ],
)
def test_mistakes_are_errors(text):
    with pytest.raises((RuntimeError, TypeError)):
        eval(text, {"torch": torch, "gpu": ones(), "host": torch.ones(8)})


def test_scalars_and_indices_may_be_on_the_host():
    x = torch.arange(4.0, device="cuda") * torch.tensor(2.0)
    x[torch.tensor([0])] = torch.tensor(7.0)
    assert x[torch.tensor([0, 3])].tolist() == [7, 6]


def test_a_kernel_reaches_pinned_memory_but_no_other_of_the_hosts():
    host, out = torch.ones(8), ones()
    with pytest.raises(ValueError, match="cannot be accessed from Triton"):
        add_one[(1,)](host, out)
    pinned = host.pin_memory()
    assert pinned[1:].is_pinned() and torch.empty(1, pin_memory=True).is_pinned()
    assert not host.is_pinned() and pinned.is_cpu
    add_one[(1,)](pinned, out)
    assert out.tolist() == [2] * 8


def test_resizing_reaches_every_view():
    x = torch.arange(2.0, device="cuda")
    view, out = x[:1], torch.empty(0, device="cuda")
    x.resize_(1000)[0] = 5
    assert view.item() == 5 and x[1] == 1 and view.data_ptr() == x.data_ptr()
    assert torch.add(x[:2], 1, out=out) is out and out.tolist() == [6, 2]
    out.untyped_storage().resize_(4096)
    assert out.tolist() == [6, 2] and out.untyped_storage().nbytes() == 4096
    assert out.set_(x.untyped_storage(), 1, (1,)).data_ptr() == x[1:].data_ptr()
    assert torch.empty(3, device="cuda").data_ptr() % 512 == 0


def test_generators():
    def draw(**options):
        return torch.rand(4, device="cuda", **options).tolist(), F.dropout(ones(64)).tolist()

    torch.manual_seed(5)
    host_state, state = torch.get_rng_state(), torch.cuda.get_rng_state()
    assert state.view(torch.int64).tolist() == [5, 0]
    first, second = draw(), draw()
    assert first[0] != second[0] and first[1] != second[1]
    assert torch.cuda.default_generators[0].get_offset() > 0
    assert torch.equal(torch.get_rng_state(), host_state)
    torch.cuda.set_rng_state(state)
    with torch.random.fork_rng():
        assert draw() == first
    assert draw() == first
    assert draw(generator=torch.Generator("cuda").manual_seed(5))[0] == first[0]


def test_streams_and_events():
    side, default = torch.cuda.Stream(), torch.cuda.current_stream()
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    assert default == torch.cuda.default_stream() != side and default.cuda_stream == 0
    side.wait_stream(default)
    with torch.cuda.stream(side):
        assert torch.cuda.current_stream() == side
        assert torch.accelerator.current_stream().stream_id == side.stream_id
        start.record()
        out = launch(ones())
        out.record_stream(default)
        end.record()
    default.wait_event(side.record_event())
    end.synchronize()
    torch.accelerator.synchronize()
    assert torch.cuda.current_stream() == default and end.query() and start.elapsed_time(end) >= 0
    assert out.sum() == 16


def test_autocast_follows_cudas_lists():
    x = ones(2, 2)
    with torch.autocast("cuda"):
        half = x @ x
        assert half.dtype == torch.float16 and (x.cpu() @ x.cpu()).dtype == torch.float32
        assert {it.dtype for it in (half.softmax(0), half.sum(), half.exp())} == {torch.float32}


def test_mixed_precision_training():
    model = torch.nn.Sequential(torch.nn.Conv1d(2, 2, 1), torch.nn.LayerNorm(4)).cuda()
    optimizer, scaler = (
        torch.optim.AdamW(model.parameters(), fused=True),
        torch.GradScaler("cuda", 4),
    )
    x, losses = torch.randn(3, 2, 4, device="cuda"), []
    for _ in range(3):
        optimizer.zero_grad()
        with torch.autocast("cuda"):
            loss = -model(x).log_softmax(-1)[..., 0].mean()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        losses.append(loss.item())
    assert losses[2] < losses[0]


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_halves_are_summed_in_fp32(dtype):
    x = ones(1, 4096, dtype=dtype, requires_grad=True)
    assert (x @ x.T).item() == F.conv1d(x[None], x[None]).item() == 4096
    assert torch.mm(x.detach(), x.detach().T, out_dtype=torch.float32).dtype == torch.float32
    assert x.detach()[:, :1].clone().addmm_(x.detach(), x.detach().T, beta=0).item() == 4096
    x.softmax(1, dtype=torch.float32).sum().backward()
    assert x.grad.dtype == dtype
    results = torch.native_layer_norm(x, [4096], None, None, 1e-5)
    assert [it.dtype for it in results] == [dtype, torch.float32, torch.float32]


@pytest.mark.parametrize(
    "make",
    [
        lambda: torch.nn.LSTM(4, 4),
        lambda: torch.nn.GRU(4, 4),
        lambda: torch.nn.RMSNorm(4),
        lambda: torch.nn.BatchNorm1d(4),
        lambda: torch.nn.Conv1d(4, 4, 2, groups=4),
        lambda: torch.nn.TransformerEncoderLayer(4, 2, 8, dropout=0),
    ],
)
def test_layers_agree_with_the_host(make):
    host, x = make().double(), torch.randn(3, 4, 4, dtype=torch.float64)
    gpu, results = copy.deepcopy(host).cuda(), []
    for layer, given in (host, x), (gpu, x.cuda()):
        out = layer(given)
        out = out[0] if isinstance(out, tuple) else out
        results.append([out, *torch.autograd.grad(out.sin().sum(), list(layer.parameters()))])
    torch.testing.assert_close(*results, check_device=False)


@pytest.mark.parametrize("options", [{"is_causal": True}, {"window_size_left": 2}, {}])
def test_flash_attention(options):
    query, key = (torch.randn(1, n, h, 8, device="cuda").half() for n, h in ((3, 4), (5, 2)))
    window = {"window_size_right": 1} if "window_size_left" in options else {}
    options = {"is_causal": False, "return_debug_mask": False, **window, **options}
    flash = torch.ops.aten._flash_attention_forward(query, key, key, None, None, 3, 5, 0, **options)
    mask = ones(3, 5).bool()
    mask = mask.tril(2) if options["is_causal"] else mask.tril(3).triu(0) if window else mask
    query, key = (each.transpose(1, 2).float() for each in (query, key))
    expected = F.scaled_dot_product_attention(query, key, key, mask, enable_gqa=True)
    torch.testing.assert_close(flash[0].transpose(1, 2).float(), expected, atol=5e-3, rtol=0)


def test_types_that_only_cudas_kernels_take():
    numbers = torch.arange(4, device="cuda")
    counts = torch.histc(numbers, 2, 0, 3)
    assert (counts.tolist(), counts.dtype, counts.device) == ([2, 2], torch.int64, GPU)
    cache = ones(4).to(torch.float8_e4m3fn)
    cache.index_copy_(0, numbers[2:], (ones(2) * 3).to(cache.dtype))
    assert cache.float().tolist() == [1, 1, 3, 3]


def test_casts_to_integers_saturate():
    x = torch.tensor([1e30, -1e30, -2.5, float("nan")], device="cuda")
    assert x.int().tolist() == [2**31 - 1, -(2**31), -2, 0]
    assert x[:3].long().tolist() == [2**63 - 1, -(2**63), -2]


def test_an_operator_runs_the_kernel_of_its_tensors_device():
    @torch.library.custom_op("programs::where", mutates_args=(), device_types="cuda")
    def where(x: torch.Tensor) -> torch.Tensor:
        return launch(x)

    where.register_kernel("cpu")(lambda x: -x)
    assert (where(ones())[0], where(torch.ones(8))[0]) == (2, -1)


@pytest.mark.filterwarnings("ignore:Warning only once")
def test_a_library_may_replace_pytorchs_kernels_for_a_while():
    library = torch.library.Library("aten", "IMPL")
    library.impl("neg", launch, "CUDA")
    try:
        assert ((-ones())[0], (-torch.ones(8))[0]) == (2, -1)
    finally:
        library._destroy()
    assert (-ones())[0] == -1


def test_saving_and_loading():
    x, file = torch.arange(4.0, device="cuda"), io.BytesIO()
    torch.save([x, x[1:], x.cpu()], file)

    def load(**options):
        return torch.load(io.BytesIO(file.getvalue()), **options)

    whole, view, host = load()
    assert (whole.device, host.is_cpu, view.tolist()) == (GPU, True, [1, 2, 3])
    assert view.data_ptr() == whole[1:].data_ptr()
    assert load(map_location="cpu")[0].is_cpu and load(map_location="cuda")[2].is_cuda
    assert torch.equal(pickle.loads(pickle.dumps(x)), x)


def test_memory_statistics():
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    x = ones(1000)
    y = x + x
    assert torch.cuda.memory_allocated() == torch.accelerator.memory_allocated() == before + 8192
    del x, y
    torch.cuda.empty_cache()
    assert torch.cuda.memory_allocated() == before == torch.cuda.max_memory_allocated() - 8192
    free, total = torch.cuda.mem_get_info()
    assert 0 < free <= total
    with pytest.raises(torch.OutOfMemoryError):
        torch.empty(2**50, device="cuda")


def test_another_thread_has_the_same_gpu():
    def work():
        x = ones(requires_grad=True)
        (x * x).sum().backward()
        results.append(launch(x.grad).tolist())

    results = []
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    assert results == [[3] * 8]


def test_a_graph_runs_when_it_is_replayed_and_not_before():
    x, total, graph = launch(ones()), ones(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        assert torch.cuda.is_current_stream_capturing()
        y = launch(x * 2).view(2, 4) * 10
        total += 1
        add_one[(1,)](total, total)
    assert total[0] == 1
    x.fill_(3)
    graph.replay()
    graph.replay()
    assert (y[1, 3], total[0]) == (70, 5)


def test_a_graphed_module_has_the_same_gradients():
    layer, x = torch.nn.Linear(8, 8).cuda(), torch.randn(2, 8, device="cuda")
    graphed = torch.cuda.make_graphed_callables(copy.deepcopy(layer), (ones(2, 8),))
    for each in layer, graphed:
        each(x).square().sum().backward()
    torch.testing.assert_close(graphed.weight.grad, layer.weight.grad)


def test_benchmarks_run():
    x = ones()
    assert triton.testing.do_bench(lambda: launch(x), warmup=1, rep=1) > 0


def test_inductor_generates_triton_for_both_directions():
    from torch._inductor.utils import run_and_get_code

    def function(x):
        assert x.is_cuda
        return (launch(x.detach()) * x.sin() + torch.ones(8, device="cuda")).sum()

    def both_directions(function):
        x = torch.arange(8.0, device="cuda", requires_grad=True)
        loss = function(x)
        return loss, torch.autograd.grad(loss, x)

    compiled, sources = run_and_get_code(both_directions, torch.compile(function, fullgraph=True))
    torch.testing.assert_close(compiled, both_directions(function))
    assert len(sources) == 2 and all("@triton.jit" in each for each in sources)
