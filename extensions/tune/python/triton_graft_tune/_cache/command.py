"""`graft cache`."""

import argparse
import collections
import re
import shutil
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import triton

from triton_graft import GraftError, cache

from . import archive
from .entries import TEMPORARY, Entry, entries, remove

_SIZES = {"": 1, "k": 2**10, "m": 2**20, "g": 2**30, "t": 2**40}
_AGES = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_AMOUNT = re.compile(r"\s*([0-9]{1,18}(?:\.[0-9]+)?)\s*([a-z]*)\s*")
#: No import or trim takes this many seconds, so its folder is that of one that was killed.
_ABANDONED = 3600


def _amount(text: str, units: Mapping[str, int], example: str, ending: str = "$^") -> float:
    match = _AMOUNT.fullmatch(text.lower())
    if not match or (unit := re.sub(ending, "", match[2])) not in units:
        raise argparse.ArgumentTypeError(f"cannot read {text!r}; give an amount such as {example}")
    return float(match[1]) * units[unit]


def _age(text: str) -> float:
    if text.rstrip().endswith("M"):
        raise argparse.ArgumentTypeError(f"{text!r} may be months or minutes; write 30d or 30m")
    return _amount(text, _AGES, "12h or 30d")


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _size(size: float) -> str:
    unit = next((it for it in ("T", "G", "M") if size >= _SIZES[it.lower()]), "K")
    return f"{size / _SIZES[unit.lower()]:.1f} {unit}iB"


def _summary(found: Sequence[Entry]) -> str:
    kernels = _count(sum(len(each.kernels) for each in found), "kernel")
    tuned = _count(sum(each.count_tuned for each in found), "tuning result")
    return f"{kernels} and {tuned}, in {_size(sum(each.size for each in found))}"


def _show_targets(found: Sequence[Entry]) -> None:
    counts = collections.Counter(each.made_for(it) for each in found for it in each.kernels)
    for target, number in counts.most_common():
        is_ours = target.startswith(f"Triton {triton.__version__} ")
        print(
            f"  {_count(number, 'kernel')} for {target}"
            + ", which this Triton ignores" * (not is_ours)
        )


def _trim(folder: Path, size: float | None, age: float | None) -> None:
    found, now = sorted(entries(folder), key=lambda each: each.used), time.time()
    left, doomed = sum(each.size for each in found), []
    kept = []
    for entry in found:
        if not cache.is_writable(entry.folder):
            kept.append(entry)
        elif (size is not None and (left > size or not size)) or (
            age is not None and entry.used < now - age
        ):
            doomed.append(entry)
            left -= entry.size
    remove(doomed)
    for leftover in folder.glob(f"{TEMPORARY}*"):
        if leftover.stat().st_mtime < now - _ABANDONED:
            shutil.rmtree(leftover, ignore_errors=True)
    print(f"removed {_summary(doomed)}; {_size(left)} remain")
    if kept:
        print(f"  {_summary(kept)}, are read-only or another user's")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("graft cache", description=main.__doc__)
    actions = parser.add_subparsers(dest="action")
    actions.add_parser("show", help="say what the cache holds (the default)")
    for name, text in ("export", "write the cache to FILE"), ("import", "add FILE to the cache"):
        actions.add_parser(name, help=text).add_argument("file", metavar="FILE", type=Path)
    trim = actions.add_parser("trim", help="remove the entries that have been unused for longest")
    trim.add_argument(
        "--to",
        metavar="SIZE",
        type=lambda text: _amount(text, _SIZES, "500M or 2G", "(?<=[kmgt])i$|i?b$"),
        help="until this much remains, such as 2G",
    )
    trim.add_argument(
        "--older-than",
        metavar="AGE",
        type=_age,
        help="all that have been unused for this long, such as 30d",
    )
    return parser


def _act(options: argparse.Namespace, folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise GraftError(f"the cache, {folder}, is no folder; TRITON_CACHE_DIR names it")
    if options.action in ("import", "trim") and not cache.is_writable(folder):
        raise GraftError(f"the cache, {folder}, is read-only; TRITON_CACHE_DIR names another")
    if options.action == "export":
        found = archive.export(folder, options.file.expanduser())
        print(f"exported {_summary(found)}, to {options.file}")
    elif options.action == "import":
        found, new = archive.import_into(folder, options.file.expanduser())
        print(f"imported {_summary(found)}, to {folder}" + ", which had them all" * (not new))
    elif options.action == "trim":
        if options.to is None and options.older_than is None:
            raise GraftError("say how far to trim, with --to SIZE or --older-than AGE")
        _trim(folder, options.to, options.older_than)
        return
    else:
        found = list(entries(folder))
        print(f"{folder} holds {_summary(found)}")
    _show_targets(found)


def main(argv: list[str]) -> int:
    """Show, trim, export or import Triton's cache of kernels and tuning results."""
    options = _parser().parse_args(argv)
    try:
        _act(options, cache.folder())
    except OSError as error:
        raise GraftError(f"{error.filename or 'the cache'}: {error.strerror}") from None
    return 0
