"""The entries of Triton's cache. Nothing else in its folder is ever read or removed."""

import contextlib
import dataclasses
import json
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path

#: Triton names an entry by a SHA-256 digest in base 32.
KEY = re.compile(r"[A-Z2-7]{52}")
#: The start of the name of a file that lists a kernel's other files.
GROUP = "__grp__"
#: The end of the name of a file that holds a tuning result.
TUNED = ".tuned.graft"
#: The start of the names of folders that an import or a trim makes for a moment.
TEMPORARY = "graft-temporary-"


@dataclasses.dataclass(frozen=True)
class Entry:
    folder: Path
    #: The size of each file.
    files: dict[str, int]
    #: When it was last written, or read with `tune` on.
    used: float

    @property
    def size(self) -> int:
        return sum(self.files.values())

    @property
    def kernels(self) -> list[str]:
        """The names of the metadata of its whole kernels. Triton writes a kernel's list last."""
        listed = (name.removeprefix(GROUP) for name in self.files if name.startswith(GROUP))
        return [name for name in listed if name in self.files]

    @property
    def count_tuned(self) -> int:
        return sum(name.endswith(TUNED) for name in self.files)

    def made_for(self, kernel: str) -> str:
        """Such as "Triton 3.6.0 on cuda 90"."""
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            metadata = json.loads((self.folder / kernel).read_bytes())
            target = metadata["target"]
            return f"Triton {metadata['triton_version']} on {target['backend']} {target['arch']}"
        return "an unknown target"


def entries(cache: Path) -> Iterator[Entry]:
    """Programs may be writing and trimming meanwhile."""
    for folder in sorted(cache.iterdir()) if cache.is_dir() else ():
        if KEY.fullmatch(folder.name) and not folder.is_symlink():
            with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                used = folder.stat().st_mtime
                with os.scandir(folder) as found:
                    plain = [each for each in found if each.is_file(follow_symlinks=False)]
                yield Entry(folder, {each.name: each.stat().st_size for each in plain}, used)


def temporary_folder(cache: Path) -> Path:
    return cache / f"{TEMPORARY}{uuid.uuid4().hex}"


def remove(doomed: Iterable[Entry]) -> None:
    for entry in doomed:
        # First out of sight, so that no program finds half of a kernel.
        with contextlib.suppress(FileNotFoundError):
            shutil.rmtree(entry.folder.rename(temporary_folder(entry.folder.parent)))
