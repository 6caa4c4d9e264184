"""What `widen` costs: large launches against casts by hand, and ordinary ones against stock."""

import contextlib
import statistics
import time

import kernels
import torch
import triton

import triton_graft

ELEMENTS = 2**31 + 2**24


def _launches(device, elements):
    """For each case its kernel, grid, arguments and output. The last argument is left out."""
    x = torch.empty(elements, dtype=torch.float16, device=device)
    for part in x.split(2**28):
        part.normal_()
    out, small = torch.empty_like(x), x[: 2**22].clone()
    rows, blocks, heads = elements // 4096, elements // 1024, elements // (4096 * 128)
    ids = torch.randperm(elements // 256, dtype=torch.int32, device=device)

    def matmul(k):
        m = elements // k
        return kernels.matmul, (m // 128 * (k // 128),), (x, small, out, m, k, k, 128, 64)

    return out, {
        "add": (kernels.add, (blocks,), (x, x, out, elements, 1024)),
        "RMS norm": (kernels.rms_norm, (rows,), (x, out, 4096, 4096, 1024)),
        "channel scale": (kernels.channel_scale, (blocks,), (x, small, out, elements, 768, 1024)),
        "embedding": (kernels.embed, (len(ids) // 8,), (x, ids, out, 256, 8, 256)),
        "matmul, k=2048": matmul(2048),
        "matmul, k=256": matmul(256),
        "causal attention": (kernels.attention, (64, heads), (x, x, x, out, 4096, 128, 64)),
    }


def _setting(is_on):
    return contextlib.nullcontext() if is_on else triton_graft.disabled("widen")


def _milliseconds(launch, synchronize):
    synchronize()
    start = time.perf_counter()
    launch()
    synchronize()
    return 1e3 * (time.perf_counter() - start)


def large_launches(device, elements=ELEMENTS):
    synchronize = getattr(torch, device).synchronize
    out, cases = _launches(device, elements)
    for name, (kernel, grid, arguments) in cases.items():

        def launch(by_hand, run=kernel[grid], arguments=arguments):
            return run(*arguments, by_hand)

        try:
            results, times = [], {True: [], False: []}
            for by_hand in times:
                with _setting(not by_hand):
                    out.fill_(-1)
                    launch(by_hand)
                    results.append(out.view(torch.int16).clone())
            for by_hand in [True, False, False, True] * 3:
                with _setting(not by_hand):
                    launch(by_hand)
                    times[by_hand].append(_milliseconds(lambda it=by_hand: launch(it), synchronize))
            hand, ours = map(statistics.median, times.values())
            bits = "the same bits" if torch.equal(*results) else "OTHER BITS"
            print(f"{name}: by hand {hand:.2f} ms, widen {ours:.2f} ms, {ours / hand:.3f}x, {bits}")
        except Exception as error:
            print(f"{name}: FAILED, {error!r}")


def compile_ahead(device):
    """Fills Triton's cache for `large_launches`."""
    for kernel, grid, arguments in _launches("meta", ELEMENTS)[1].values():
        for by_hand in True, False:
            with _setting(not by_hand):
                kernel.warmup(*arguments, by_hand, grid=grid)
    print("done")


def ordinary_code(device):
    code = "ptx" if device == "cuda" else "llir"
    _, cases = _launches(device, 2**22)
    for name, (kernel, grid, arguments) in cases.items():
        found = set()
        for is_on in False, True:
            with _setting(is_on):
                found.add(kernel.warmup(*arguments, False, grid=grid).asm[code])
        print(f"{name}: {'the same' if len(found) == 1 else 'OTHER'} {code} as stock")


def host_time(device):
    x, best = torch.zeros(64, device=device), {False: float("inf"), True: float("inf")}
    for is_on in [False, True] * 150:
        with _setting(is_on):
            for count in 20, 100:
                getattr(torch, device).synchronize()
                start = time.perf_counter()
                for _ in range(count):
                    kernels.add[(1,)](x, x, x, 6, BLOCK=8, WIDE=False)
            best[is_on] = min(best[is_on], 1e6 * (time.perf_counter() - start) / count)
    stock, ours = best.values()
    print(f"host time on Triton {triton.__version__}: stock {stock:.2f} us, widen {ours:.2f} us")


def timings(device):
    host_time(device)
    large_launches(device)
