"""The option `--graft-target`."""

import argparse
import math
import os
import sys
from collections.abc import Sequence
from typing import Any

from triton.backends.compiler import GPUTarget

from triton_graft import Patch, cards, launches

from .. import _cards, _targets
from .._pretend import _card

_INDUCTOR = "torch._inductor.runtime.triton_heuristics"


def parse(text: str) -> list[GPUTarget]:
    try:
        return cards.parse(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _bench(stock: Any, *args: Any, **kwargs: Any) -> Any:
    """On a card, Inductor would have dropped such a configuration before timing it."""
    try:
        return stock(*args, **kwargs)
    except _cards.TargetRefusal:
        return math.inf


def hold_launches_against(patch: Patch, targets: Sequence[GPUTarget]) -> None:
    _targets.requested[:] = dict.fromkeys(targets)
    patch.on_undo(_cards.forget)
    watch = launches.watch(_cards.run_if_cards_would)
    watch.__enter__()
    patch.on_undo(lambda: watch.__exit__(None, None, None))
    patch.when_imported(
        _INDUCTOR, lambda: patch.wrap(sys.modules[_INDUCTOR].CachingAutotuner, "bench", _bench)
    )
    # A library sizes its blocks for the card that it is told of, so that is the least of these.
    capabilities = [each.arch for each in targets if each.arch in _card.CAPABILITIES]
    if capabilities and not os.environ.get(_card.VARIABLE):
        patch.item(os.environ, _card.VARIABLE, str(min(capabilities)))
