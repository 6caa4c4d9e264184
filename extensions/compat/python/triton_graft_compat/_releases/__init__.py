"""The names and signatures of each supported release, as `releases/diff.py` recorded them."""

import functools
import json
from pathlib import Path

RELEASES = ("3.3", "3.4", "3.5", "3.6", "3.7", "3.8", "3.9")


def number(release: str) -> tuple[int, ...]:
    return tuple(map(int, release.split(".")[:2]))


@functools.cache
def _history() -> dict[str, dict[str, str | None]]:
    """For each name, what it became in each release that changed it. `=` marks an alias."""
    return dict(json.loads(Path(__file__).with_name("names.json").read_text()))


def _entry(name: str, release: str) -> str | None:
    changes = _history().get(name, {})
    so_far = [it for since, it in changes.items() if number(since) <= number(release)]
    return so_far[-1] if so_far else None


def home(name: str, release: str) -> str:
    """The name under which a release defines what a program reaches as `name`."""
    path = ""
    for part in name.split("."):
        path = f"{path}.{part}" if path else part
        entry = _entry(path, release) or ""
        path = entry[1:] if entry.startswith("=") else path
    return path


@functools.cache
def has(name: str, release: str) -> bool | None:
    """None for a name that no release is known to have."""
    found = {it: _entry(home(name, it), it) is not None for it in RELEASES}
    return found[".".join(release.split(".")[:2])] if any(found.values()) else None


def signature(name: str, release: str) -> str | None:
    """Such as "(x, dim=None)". It lacks `self`, and the parameters that Triton passes itself."""
    entry = _entry(home(name, release), release) or ""
    return entry if entry.startswith("(") else None


@functools.cache
def removed() -> dict[str, tuple[str, str | None]]:
    """For each name that has gone: the release that took it, and where it is still to be had."""
    found = {}
    for name, changes in _history().items():
        *earlier, (since, last) = changes.items()
        if last is None:
            before = earlier[-1][1] or ""
            stays = before.startswith("=") and _entry(before[1:], RELEASES[-1]) is not None
            found[name] = since, before[1:] if stays else None
    return found


def is_module(name: str) -> bool:
    return _entry(name, RELEASES[-1]) == "module"
