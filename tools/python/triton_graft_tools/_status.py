"""The exit status of a command that examines something. Misuse is 2, and comes from an error."""

import argparse
import re
from collections.abc import Collection, Iterable, Sequence

from . import _cli
from ._portable.trace import Record

CLEAN, FINDINGS, INCOMPLETE = 0, 1, 3

#: A trace is a sample of each configuration's launches, so this omission leaves no gap.
_SAMPLING = r"it has more than \d+ distinct launches"
#: These leave out a launch, and keep its configuration.
_OF_A_LAUNCH = rf"{_SAMPLING}|a launch |a pointer |a tensor |an array's |an argument of "


def missing(
    omitted: Sequence[Record], kind: str, chosen: Collection[str], options: argparse.Namespace
) -> list[Record]:
    """The omissions that may have cost "kernels" or "launches" which were asked for."""

    def is_wanted(name: str) -> bool:
        # A note that is not about one kernel says so in words.
        return name in chosen or " " in name or (options.kernel or "") in name

    harmless = _OF_A_LAUNCH if kind == "kernels" else _SAMPLING
    return [x for x in omitted if is_wanted(x["kernel"]) and not re.match(harmless, x["reason"])]


def decide(options: argparse.Namespace, findings: int, judged: int, unjudged: int) -> int:
    if findings:
        return FINDINGS
    if options.allow_unjudged:
        is_empty_shard = options.shard[1] > 1 and not unjudged
        return CLEAN if judged or is_empty_shard else INCOMPLETE
    return CLEAN if judged and not unjudged else INCOMPLETE


def finish(
    name: str, options: argparse.Namespace, report: Record, lines: Iterable[str], status: int
) -> int:
    """Prints the report, and gives the status back."""
    if options.json:
        _cli.print_json(name, {**report, "exit_status": status}, failed=False)
    else:
        warning = "this is no all-clear: what is listed was not judged, or nothing was"
        _cli.print_lines([*lines, *[warning] * (status == INCOMPLETE)])
    return status
