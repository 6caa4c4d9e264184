"""An exact count is the true one, and a bound holds.

For a longer search: `python test_random_counts.py FIRST_SEED LAST_SEED`.
"""

import collections
import runpy
import sys
import tempfile
from pathlib import Path

import numpy as np
import triton
import triton.language as tl
from random_kernels import Kernel, Undefined

import triton_graft_cpu  # noqa: F401
import triton_graft_intensity as intensity

WINDOWS = ["descriptor"] * hasattr(tl, "make_tensor_descriptor")
WINDOWS += ["block pointer"] * (tuple(map(int, triton.__version__.split(".")[:2])) < (3, 9))
HOLDS = {None: int.__eq__, "upper": int.__ge__, "lower": int.__le__}
LAUNCHES = 8


def examine(seed, folder):
    """Yields each launch's `bound`, and a complaint if its counts are wrong."""
    kernel = Kernel(seed, WINDOWS)
    path = Path(folder, f"kernel{seed}.py")
    path.write_text(kernel.source)
    function = runpy.run_path(str(path))["kernel"]
    arrays = np.zeros(1024, np.float32), np.zeros(1024, np.float16), np.zeros(1, np.int64)
    for _ in range(LAUNCHES):
        grid, arguments, data = kernel.draw_launch()
        try:
            true = kernel.count(grid, arguments, data)
        except Undefined:
            continue
        with intensity.measure() as launches:
            function[grid](*arrays, np.array(data, np.int32), **arguments)
        (launch,) = launches
        loaded, stored = launch.by_pointer["bytes_loaded"], launch.by_pointer["bytes_stored"]
        pairs = [(loaded.get(name, 0), true[name]) for name in ("In", "Sums")]
        pairs += [(stored.get(name, 0), true[name]) for name in ("Out", "Sums")]
        pairs += [(launch.flops, true["flops"])]
        holds = all(HOLDS[launch.bound](counted, int(actual)) for counted, actual in pairs)
        complaint = f"seed {seed}, {grid}, {arguments}: {launch.bound or 'exact'}, but {pairs}"
        yield launch.bound or "exact", "" if holds else complaint


def test_random_kernels(tmp_path):
    results = [each for seed in range(30) for each in examine(seed, tmp_path)]
    assert [complaint for _, complaint in results if complaint] == []
    bounds = collections.Counter(bound for bound, _ in results)
    # Calling everything a bound would be true, and useless.
    assert bounds["exact"] > len(results) / 2 and bounds["upper"] and bounds["lower"]


if __name__ == "__main__":
    tally = collections.Counter()
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(int(sys.argv[1]), int(sys.argv[2]) + 1):
            results = list(examine(seed, folder))
            tally.update((bound for bound, _ in results), kernels=int(bool(results)))
            if complaints := [complaint for _, complaint in results if complaint]:
                tally["wrong kernels"] += 1
                print(complaints[0], flush=True)
    print(dict(tally))
    sys.exit(bool(tally["wrong kernels"]))
