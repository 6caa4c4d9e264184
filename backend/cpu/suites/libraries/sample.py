"""A pytest plugin that keeps a seeded sample of a suite's small cases."""

import collections
import math
import random
from typing import Any

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--sample", type=int, default=0, help="how many tests to keep; 0 is all")
    parser.addoption("--sample-seed", type=int, default=0)


def _volume(values: Any) -> int:
    """A guess at a case's work, from the whole numbers among its parameters."""
    if isinstance(values, dict):
        return _volume(list(values.values()))
    if isinstance(values, list | tuple):
        return math.prod(_volume(each) for each in values)
    return max(values, 1) if type(values) is int else 1


def _candidates(cases: list[pytest.Item], chance: random.Random) -> list[pytest.Item]:
    """The smaller half of one function's cases, in a random order."""
    chance.shuffle(cases)
    cases.sort(key=lambda it: _volume(it.callspec.params) if hasattr(it, "callspec") else 1)
    smaller = cases[: (len(cases) + 1) // 2]
    return chance.sample(smaller, len(smaller))


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    """Takes a case from each function in turn, so that one with thousands does not fill it."""
    if not config.option.sample:
        return
    chance, functions = random.Random(config.option.sample_seed), collections.defaultdict(list)
    for item in items:
        functions[item.nodeid.partition("[")[0]].append(item)
    queues = [_candidates(cases, chance) for cases in functions.values()]
    chance.shuffle(queues)
    turns = {item: turn for queue in queues for turn, item in enumerate(queue)}
    kept = set(sorted(turns, key=turns.__getitem__)[: config.option.sample])
    config.hook.pytest_deselected(items=[each for each in items if each not in kept])
    items[:] = [each for each in items if each in kept]
