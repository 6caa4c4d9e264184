"""A configuration that takes the compiler down costs only itself."""

import os

import numpy as np
import pytest
import triton
from kernels import blocks, launched, over, troubled, tuned

from triton_graft import CompileError, GraftError, GraftWarning, compilations


def launch(kernel, n=40):
    x = np.zeros(n, np.int32)
    kernel[over(n)](x, n)
    assert (x == 1).all()
    return kernel.best_config.kwargs["BLOCK"]


@pytest.mark.parametrize(
    "fault, reason",
    [
        ("abort", "crashed with SIGABRT\nAssertion `rank == 2' failed.$"),
        ("exit", "exited with status 0"),
        ("raise", "(?s:.*)no such layout"),
        ("kill", "killed"),
        ("spin", "past the limit of 2 s"),
        ("sleep", "past the limit of 2 s"),
    ],
)
def test_one_bad_configuration(fault, reason, monkeypatch, capfd):
    monkeypatch.setenv("FAULT_16", fault)
    monkeypatch.setenv("GRAFT_TIMEOUT", "2")
    with pytest.warns(
        GraftWarning, match=f"troubled is tuned without .*BLOCK=16.*{reason}"
    ) as seen:
        assert launch(tuned(troubled)) == 32
    assert seen[0].filename.endswith("kernels.py") and capfd.readouterr() == ("", "")


def test_a_worker_that_is_killed_once_is_tried_again(monkeypatch, tmp_path, recwarn):
    monkeypatch.setenv("FAULT_16", f"kill:{tmp_path / 'once'}")
    with launched() as seen:
        launch(tuned(troubled))
    assert set(seen) == {16, 32} and not recwarn.list


def test_a_choice_made_without_a_slow_one_holds_until_the_limit_grows(monkeypatch):
    monkeypatch.setenv("FAULT_16", "sleep")
    monkeypatch.setenv("GRAFT_TIMEOUT", "2")
    with pytest.warns(GraftWarning):
        launch(tuned(troubled))
    monkeypatch.delenv("FAULT_16")
    for limit, expected in ("2", {32}), ("60", {16, 32}):
        monkeypatch.setenv("GRAFT_TIMEOUT", limit)
        with launched() as seen:
            launch(tuned(troubled))
        assert set(seen) == expected


def test_all_crash(monkeypatch):
    for block in 16, 32:
        monkeypatch.setenv(f"FAULT_{block}", "abort")
    with pytest.raises(
        CompileError, match=r"(?s)kernels.py:\d+: no configuration of troubled.*=32"
    ):
        launch(tuned(troubled))


def test_an_error_in_all_is_tritons_own(monkeypatch):
    for block in 16, 32:
        monkeypatch.setenv(f"FAULT_{block}", "raise")
    with pytest.raises(triton.CompilationError, match="misbehave"):
        launch(tuned(troubled))


def test_without_workers_the_program_compiles(monkeypatch):
    def refuse():
        raise BlockingIOError("no more processes")

    monkeypatch.setattr(os, "fork", refuse)
    with launched() as seen:
        launch(tuned(troubled))
    assert set(seen) == {16, 32}


def test_a_watch_sees_each_kernel_and_each_step():
    kernels, steps = [], set()
    with compilations.watch(kernels.append):
        launch(tuned(troubled))
    with compilations.watch(on_step=lambda compilation, step: steps.add(id(compilation.source))):
        launch(tuned(troubled, blocks(64, 128)))
    assert len(kernels) == len(steps) == 2


def test_a_bad_number_of_workers(configure):
    configure(workers=0)
    with pytest.raises(GraftError, match="workers is 0"):
        launch(tuned(troubled))
