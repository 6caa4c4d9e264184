"""The race against made-up kernels, whose true times are known."""

import random
import types

import pytest
import triton

from triton_graft_tune._field import Field
from triton_graft_tune._race import Race


def run(times, rng, noise, drift=0.0):
    """Noise is even, but for rare long stalls. The clock slows by `drift` with each launch."""
    launches = [0] * len(times)

    def timer(entrants):
        for each in entrants:
            launches[each] += 1
        stalls = [1 + 3 * (rng.random() < 0.02) for _ in entrants]
        clock = [1 + drift * (sum(launches) - len(entrants) + it) for it in range(len(entrants))]
        return [
            times[each] * rng.gauss(1, noise) * stall * pace
            for each, stall, pace in zip(entrants, stalls, clock)
        ]

    race = Race(timer)
    for entrant in range(len(times)):
        race.enter(entrant)
    return race.finish(), launches


@pytest.mark.parametrize("drift", [0.0, 0.0005])
@pytest.mark.parametrize("scale, noise", [(0.01, 0.03), (1.0, 0.01), (50.0, 0.003)])
def test_the_winner_is_within_two_percent(scale, noise, drift):
    misses = 0
    for seed in range(200):
        rng = random.Random(seed)
        times = [scale * (1 + rng.expovariate(2)) for _ in range(rng.randrange(2, 30))]
        misses += times[run(times, rng, noise, drift)[0]] > 1.02 * min(times)
    assert misses <= 1


def test_losers_get_few_launches():
    _, launches = run([1.0, 1.5, 1.001, 500.0], random.Random(1), 0.01)
    assert launches[1] == 4 and launches[3] == 1 and launches[2] > 8


@pytest.mark.parametrize(
    "registers, spills, block, age, is_dropped",
    [(255, 42, 64, 3.0, True), (255, 0, 64, 9.0, False), (128, 42, 64, 9.0, False)]
    + [(255, 42, 32, 9.0, False), (255, 42, 64, 2.0, False)],
)
def test_only_a_sure_spiller_is_not_waited_for(registers, spills, block, age, is_dropped):
    stand_in, field = types.SimpleNamespace, Field.__new__(Field)
    configs = [triton.Config({"B": 64}, num_warps=4), triton.Config({"B": block}, num_warps=2)]
    metadata = stand_in(target=stand_in(backend="cuda"))
    field._tuning, field._awaited = stand_in(configs=configs), {1}
    field.kernels = {0: stand_in(n_regs=registers, n_spills=spills, metadata=metadata)}
    field.compiling = stand_in(took={0: 1.4}, age=lambda config: age, close=list)
    assert field.drop_hopeless() == [1] * is_dropped
