"""Overflows with and without `widen`, and what it costs. It needs a GPU with 80 GB.

An overflow may spoil its process, so each runs in one of its own.
"""

import argparse
import concurrent.futures
import os
import subprocess
import sys

CASES = "rows", "rows_under_torch_compile"
LIBRARY_CASES = "liger_rms_norm", "fla_scaled_dot", "mamba_scan"
#: These only compile, so they run beside the overflows.
COMPILATIONS = "ordinary_code", "compile_ahead"


def run_here(options):
    import torch

    import triton_graft

    device = "cpu" if options.cpu else "cuda"
    triton_graft.enable(*["cpu"] * options.cpu, *["widen"] * (not options.stock))
    if options.case in (*COMPILATIONS, "timings"):
        import timings

        return getattr(timings, options.case)(device)
    import overflows

    if options.case in LIBRARY_CASES:
        overflows.use_libraries(options.libraries, device)
    found, expected = getattr(overflows, options.case)(device)
    wrong = int((~torch.isclose(found, expected, rtol=0.02, atol=0.02)).sum())
    right = "right, with the same bits" if torch.equal(found, expected) else "right"
    print(f"WRONG in {wrong} of {found.numel()} elements" if wrong else right)


def run_apart(case, is_stock, seconds):
    command = [sys.executable, "-u", *sys.argv, f"--case={case}", *["--stock"] * is_stock]
    variables = {**os.environ, "GRAFT_EXTENSIONS": "", "TORCHINDUCTOR_COMPILE_THREADS": "1"}
    try:
        done = subprocess.run(command, env=variables, capture_output=True, timeout=seconds)
    except subprocess.TimeoutExpired as error:
        return f"{(error.stdout or b'').decode()}TIMED OUT"
    output, errors = done.stdout.decode(), done.stderr.decode()
    if "illegal memory access" in errors or done.returncode == -11:
        return f"{output}CRASHED on an illegal address"
    if done.returncode:
        return f"{output}FAILED with status {done.returncode}: {errors[-1500:]}"
    return "\n".join([output.strip(), *(it for it in errors.splitlines() if "[widen]" in it)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--libraries", help="a folder with liger_kernel, fla, mamba_ssm and einops")
    parser.add_argument("--only", choices=["overflows", "timings"])
    parser.add_argument("--cpu", action="store_true", help="run the overflows on the CPU back end")
    parser.add_argument("--timeout", type=float, default=45, help="seconds for each process")
    parser.add_argument("--case", help=argparse.SUPPRESS)
    parser.add_argument("--stock", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.case:
        return run_here(options)

    if options.only != "timings":
        cases = [*CASES, *(LIBRARY_CASES if options.libraries else ())]
        runs = [(case, is_stock) for case in cases for is_stock in (True, False)]
        runs += [] if options.cpu else [(case, False) for case in COMPILATIONS]
        with concurrent.futures.ThreadPoolExecutor(1 if options.cpu else len(runs)) as pool:
            reports = pool.map(lambda run: run_apart(*run, options.timeout), runs)
            for (case, is_stock), report in zip(runs, reports):
                print(f"{case}, {'stock' if is_stock else 'widen'}: {report}", flush=True)
    if options.only != "overflows" and not options.cpu:
        print(run_apart("timings", False, options.timeout))


if __name__ == "__main__":
    main()
