"""Checked mode runs one schedule of a random program, and a model of the PTX ISA tries them all.

`GRAFT_TLX_SEEDS=200 pytest -k schedules` tries more programs.
"""

import os
import random

import numpy as np
import pytest
import triton
import triton.language as tl
from cpu_testing import on_cpu  # noqa: F401

import triton_graft_cpu as cpu
import triton_graft_tlx as tlx

pytestmark = pytest.mark.usefixtures("on_cpu")

TASKS, STEPS = 3, 64
STEP_KINDS = "nothing", "dawdle", "arrive", "wait", "expect", "copy", "read", "write"


@triton.jit
def interpret(steps, arrivals_are_two, values, seen, STEPS: tl.constexpr):
    """A step is its kind, a barrier, and a buffer or a parity. It writes its own position."""
    buffers = tlx.local_alloc((4,), tl.int32, 2)
    single, double = tlx.alloc_barriers(2), tlx.alloc_barriers(2, 2)
    idle = tlx.alloc_barriers(3)
    for i in range(2):
        tlx.local_store(buffers[i], tl.full((4,), -2, tl.int32))
    with tlx.async_tasks():
        with tlx.async_task(num_warps=1, replicate=3):
            task = tlx.async_task_replica_id()
            for at in range(task * STEPS, (task + 1) * STEPS):
                kind, number = tl.load(steps + 3 * at), tl.load(steps + 3 * at + 1)
                other = tl.load(steps + 3 * at + 2)
                barrier = single[number]
                if tl.load(arrivals_are_two + number):
                    barrier = double[number]
                tlx.barrier_arrive(idle[task], pred=kind == 1)
                tlx.barrier_arrive(barrier, pred=kind == 2)
                tlx.barrier_wait(barrier, other, kind == 3)
                tlx.barrier_expect_bytes(barrier, 16, kind == 4)
                if kind == 5:
                    tlx.async_load(values + 4 * at, buffers[other], bulk=True, barrier=barrier)
                elif kind == 6:
                    tl.store(seen + at, tl.max(tlx.local_load(buffers[other])))
                elif kind == 7:
                    tlx.local_store(buffers[other], tl.load(values + 4 * at + tl.arange(0, 4)))


def run_checked(program, arrivals, rng):
    """What each read saw, with tasks delayed at random; or None if something was reported."""
    steps = np.zeros((TASKS, STEPS, 3), np.int32)
    values = np.zeros((TASKS, STEPS, 4), np.int32)
    reads = {}
    for task, own in enumerate(program):
        at = 0
        for position, (kind, number, other) in enumerate(own):
            delay = rng.choice((0, 0, 1, 4))
            steps[task, at : at + delay, 0] = STEP_KINDS.index("dawdle")
            at += delay
            steps[task, at] = STEP_KINDS.index(kind), number, other
            values[task, at] = task * STEPS + position
            if kind == "read":
                reads[task * STEPS + position] = task, at
            at += 1
    seen = np.zeros((TASKS, STEPS), np.int32)
    try:
        interpret[(1,)](steps, np.int32(arrivals) == 2, values, seen, STEPS, cpu_check=True)
    except cpu.KernelError:
        return None
    return frozenset((name, int(seen[place])) for name, place in reads.items())


def replaced(items, index, item):
    return (*items[:index], item, *items[index + 1 :])


def every_outcome(program, arrivals):
    """What the reads can see on a GPU. None stands for a hang, or for undefined behaviour."""

    def update(barriers, number, arrived, size):
        phase, pending, outstanding = barriers[number]
        state = phase, pending - arrived, outstanding + size
        return replaced(
            barriers, number, state if any(state[1:]) else (1 - phase, arrivals[number], 0)
        )

    def successors(positions, barriers, buffers, copies, seen):
        for name, number, buffer in copies:
            landed = update(barriers, number, 0, -16), replaced(buffers, buffer, name)
            yield positions, *landed, copies - {(name, number, buffer)}, seen
        for task, position in enumerate(positions):
            if position == len(program[task]):
                continue
            (kind, number, other), name = program[task][position], task * STEPS + position
            after = replaced(positions, task, position + 1)
            if kind == "wait":
                if barriers[number][0] != other:
                    yield after, barriers, buffers, copies, seen
            elif kind in ("arrive", "expect"):
                counted = update(barriers, number, 1, 16 * (kind == "expect"))
                yield (after, counted, buffers, copies, seen) if barriers[number][1] else None
            elif any(buffer == other for _, _, buffer in copies):
                yield None
            elif kind == "copy":
                yield after, barriers, buffers, copies | {(name, number, other)}, seen
            elif kind == "read":
                yield after, barriers, buffers, copies, seen | {(name, buffers[other])}
            else:
                yield after, barriers, replaced(buffers, other, name), copies, seen

    start = (0,) * TASKS, tuple((0, n, 0) for n in arrivals), (-2, -2), frozenset(), frozenset()
    reached, unexplored, outcomes = {start}, [start], set()
    while unexplored:
        state = unexplored.pop()
        following = set(successors(*state))
        has_ended = list(state[0]) == list(map(len, program))
        if None in following or not (following or has_ended):
            return {None}
        if has_ended:
            outcomes.add(None if state[3] else state[4])
        unexplored += following - reached
        reached |= following
    return outcomes


def draw_program(rng):
    """Deals a sequence of phases and accesses out to the tasks, so that one schedule works."""
    program, arrivals = [[] for _ in range(TASKS)], [rng.randint(1, 2) for _ in range(2)]
    phases, task = [0, 0], 0

    def add(*step):
        nonlocal task
        task = rng.randrange(TASKS) if step[0] == "wait" or rng.random() < 0.2 else task
        program[task].append(step)

    for _ in range(rng.randint(1, 3)):
        number, has_copy = rng.randrange(2), rng.random() < 0.4
        if rng.random() < 0.6:
            add(rng.choice(("read", "write")), 0, rng.randrange(2))
        steps = [("arrive", number, 0)] * (arrivals[number] - has_copy)
        steps += [("expect", number, 0), ("copy", number, rng.randrange(2))] * has_copy
        for step in rng.sample(steps, len(steps)):
            add(*step)
        for _ in range(rng.choice((0, 1, 1, 1, 2))):
            add("wait", number, phases[number] % 2)
            if rng.random() < 0.5:
                add("read", 0, rng.randrange(2))
        phases[number] += 1
    return [own[: STEPS // 5] for own in program], arrivals


@pytest.mark.parametrize("seed", range(int(os.environ.get("GRAFT_TLX_SEEDS", "4"))))
def test_a_program_that_passes_does_the_same_in_every_schedule(seed):
    rng, passed = random.Random(seed), 0
    for _ in range(200):
        program, arrivals = draw_program(rng)
        found = {run_checked(program, arrivals, rng) for _ in range(4)}
        assert len(found) == 1, (program, arrivals)
        if found != {None}:
            assert every_outcome(program, arrivals) == found, (program, arrivals)
            passed += 1
    assert 40 < passed < 160
