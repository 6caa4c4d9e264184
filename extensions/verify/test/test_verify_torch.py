"""torch.compile's kernels, and a real GPU."""

import pytest

COMPILED = """
    import torch, triton_graft_verify
    from triton_graft_verify import _stations

    stations, stock = [], _stations.Station
    _stations.Station = lambda *arguments: stations.append(None) or stock(*arguments)
    _stations._IDLE_SECONDS = 600
    torch._inductor.config.cpu_backend = "triton"
    x = torch.randn(37, 200, device={device!r}, requires_grad=True)
    function = lambda x: (x.softmax(1) * x).sum(1).cumsum(0).sum()
    gradients = [torch.autograd.grad(it(x), x) for it in (torch.compile(function), function)]
    torch.testing.assert_close(*gradients)
    verdicts = triton_graft_verify.verdicts()
    print({{each.status for each in verdicts}}, len(verdicts) > 2, len(stations) <= 2)
"""


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_compiled_kernels_are_judged_with_one_copy_for_each_graph(device, python):
    extensions = "cpu,verify" if device == "cpu" else "standard,verify"
    assert python(COMPILED.format(device=device), extensions).stdout == "{'right'} True True\n"


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_a_graph_that_is_launched_from_cpp_is_listed(device, python):
    done = python(
        f"""
        import torch, triton_graft_verify
        from torch._inductor.codecache import CppWrapperCodeCache

        # Building the wrapper would take half a minute, and it need not run.
        CppWrapperCodeCache.load_pybinding = lambda *args, **kwargs: lambda handles: []
        graph = torch.fx.experimental.proxy_tensor.make_fx(lambda x: [x.softmax(1)])
        x = torch.randn(37, 200, device={device!r})
        torch._inductor.compile(graph(x), [x], {{"cpu_backend": "triton", "cpp_wrapper": True}})
        print(*[each.status for each in triton_graft_verify.verdicts()])
        """,
        "cpu,verify" if device == "cpu" else "verify",
    )
    assert done.stdout == "unjudged\n"
    assert "with `cpp_wrapper`, its kernels are launched from C++" in done.stderr


@pytest.mark.gpu
def test_a_real_miscompile_is_cured_after_a_capture_and_inside_a_graph(python):
    done = python(
        """
        import torch, triton, triton.language as tl, triton_graft_verify

        @triton.jit
        def chain(x, steps, WIDTH: tl.constexpr):
            lanes = tl.arange(0, WIDTH)
            for step in tl.range(steps, num_stages=3):
                tl.store(x + (step + 1) * WIDTH + lanes, 2 * tl.load(x + step * WIDTH + lanes))

        def fresh():
            return torch.ones(9, 512, dtype=torch.int32, device="cuda")

        def report(x):
            print(x[-1, 0].item(), triton_graft_verify.verdicts()[-1].status)

        x = fresh()
        with torch.cuda.graph(torch.cuda.CUDAGraph()):
            chain[(1,)](x, 8, 512)
        report(x)
        with torch.cuda.stream(torch.cuda.Stream()):
            chain[(1,)](x := fresh(), 8, 512)
            report(x)

        @torch.compile
        def compiled(x):
            chain[(1,)](x, 8, 512)

        for _ in range(2):
            compiled(x := fresh())
            report(x)
        """,
        "verify",
    )
    assert done.stdout == "1 unjudged\n" + "256 cured\n" * 3
