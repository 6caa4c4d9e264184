"""Triton's cache on disk, made fit to be moved, to be read-only and to be shared by ranks."""

import contextlib
import json
import os
from pathlib import Path
from typing import Any

import triton
from triton.runtime import cache
from triton.runtime.cache import FileCacheManager

from .._keys.digest import digest_text
from .._locks import Lock, private_folder
from .._model import job as jobs
from .._patch import Patch
from .._workers.worker import note_waiting

#: Not empty while the cache is shared.
_sharers: list[Patch] = []


def is_shared() -> bool:
    return bool(_sharers)


def folder() -> Path:
    if knobs := getattr(triton, "knobs", None):
        return Path(knobs.cache.dir)
    return Path(os.environ.get("TRITON_CACHE_DIR", "").strip() or cache.default_cache_dir())


def is_writable(path: Path) -> bool:
    """Of a folder, or of the place where it would be made. Its mode binds root too."""
    present = next(each for each in (path, *path.absolute().parents) if os.path.exists(each))
    return os.access(present, os.W_OK | os.X_OK) and bool(present.stat().st_mode & 0o222)


def _overflow() -> Path:
    """Takes what cannot be written to the cache."""
    return private_folder() / f"cache-{digest_text(str(folder().absolute()))[:16]}"


def lock(name: str) -> Lock:
    """One that all who use this cache can see."""
    place = folder() if is_writable(folder()) else _overflow()
    with contextlib.suppress(OSError):
        place.mkdir(parents=True, exist_ok=True)
    return Lock(place / "graft-turns", name)


def _init(stock: Any, manager: Any, key: str, override: bool = False, dump: bool = False) -> None:
    if override or dump or is_writable(folder() / key):
        stock(manager, key, override, dump)
        return
    manager.key, manager._graft_read_only = key, folder() / key
    manager.cache_dir = str(_overflow() / key)
    manager.lock_path = os.path.join(manager.cache_dir, "lock")
    os.makedirs(manager.cache_dir, exist_ok=True)


def _places(manager: Any) -> list[Path]:
    return [Path(manager.cache_dir), *filter(None, [vars(manager).get("_graft_read_only")])]


def _note_use(place: Path) -> None:
    """Trimming removes the entries that have been unused for longest."""
    with contextlib.suppress(OSError):
        os.utime(place)


def _get_file(stock: Any, manager: Any, filename: str) -> str | None:
    for place in _places(manager):
        if os.path.exists(place / filename):
            _note_use(place)
            return str(place / filename)
    return None


def _whole_group(manager: Any, filename: str) -> dict[str, str] | None:
    """Triton goes by the paths in a group's list, which are those of where it was written."""
    for place in _places(manager):
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            names = json.loads((place / f"__grp__{filename}").read_bytes())["child_paths"]
            if all((place / name).stat().st_size for name in names):
                _note_use(place)
                return {name: str(place / name) for name in names}
    return None


def _get_group(stock: Any, manager: Any, filename: str) -> dict[str, str] | None:
    group, job = _whole_group(manager, filename), jobs.running.get()
    if group is None and job:
        # If another process is compiling this kernel, there will be no need to.
        job.until_stored.enter_context(lock(manager.key).held(note_waiting))
        group = _whole_group(manager, filename)
    return group


def share(patch: Patch) -> None:
    patch.wrap(FileCacheManager, "__init__", _init)
    patch.wrap(FileCacheManager, "get_file", _get_file)
    patch.wrap(FileCacheManager, "get_group", _get_group)
    _sharers.append(patch)
    patch.on_undo(lambda: _sharers.remove(patch))


class Entry:
    """Files of JSON in Triton's cache, under a key. Whatever manages the cache keeps them."""

    def __init__(self, key: str) -> None:
        self._key = digest_text(key)

    def read(self, name: str) -> Any:
        """None if there is no such file, or if it is damaged."""
        with contextlib.suppress(OSError, ValueError):
            if path := cache.get_cache_manager(self._key).get_file(name):
                return json.loads(Path(path).read_bytes())
        return None

    def write(self, name: str, value: Any) -> None:
        """Replaces the file in one step."""
        cache.get_cache_manager(self._key).put(json.dumps(value), name, binary=False)

    def locked(self) -> contextlib.AbstractContextManager[None]:
        """Keeps other threads and processes out of such a block. A killed one lets them in."""
        return lock(self._key).held(note_waiting)
