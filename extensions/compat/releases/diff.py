"""Compares each Triton release with the one before, and says what compat does about each break.

The exit status is 1 if a difference has no verdict in `verdicts.py`.
"""

import argparse
import collections
import itertools
import sys

import differences
import record
import triton


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("releases", nargs="*", help="the newer release of each pair; default: all")
    parser.add_argument(
        "--record", action="store_true", help="first survey the installed Triton, in two minutes"
    )
    options = parser.parse_args()
    surveys = record.read()
    if options.record:
        surveys[".".join(triton.__version__.split(".")[:2])] = record.survey()
        record.write(surveys)
        surveys = record.read()

    # It switches compat on, whose shims would hide differences from the survey.
    import verdicts

    totals: collections.Counter[str] = collections.Counter()
    for old, new in itertools.pairwise(surveys):
        if options.releases and new not in options.releases:
            continue
        groups = collections.defaultdict(list)
        for difference in differences.between(surveys[old], surveys[new]):
            groups[verdicts.of(new, difference)].append(difference)
        for verdict, group in groups.items():
            totals[verdict.outcome if verdict else "without a verdict"] += len(group)
            print(f"{old} to {new}: {verdict or 'NO VERDICT'}")
            for it in group:
                print(f"    {it.kind} {it.subject}" + f": {it.detail}" * bool(it.detail))
    print(f"{totals.total()} differences: " + ", ".join(f"{n} {it}" for it, n in totals.items()))
    return int("without a verdict" in totals)


if __name__ == "__main__":
    sys.exit(main())
