"""Writes a script that repeats a wrong launch on a GPU, and tests some of its elements."""

import types
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .. import _runs
from .._portable.trace import Record, write_whole
from .._record.kernels import Recipe
from .._record.source import Unsupported
from .._reduce import reproducer
from .memory import Pages
from .sparse import SparseMemory
from .subject import Subject

#: The script holds all of each allocation, though what was not looked at is zeros.
_MOST_BYTES = 2 << 30


def write_reproducer(
    subject: Subject,
    arguments: dict[str, Any],
    launch: Record,
    inputs: tuple[Pages, Sequence[Any]],
    bounds: Sequence[Record],
) -> Path:
    """Raises `Unsupported` or `OSError`. Only its owner can read the file, which holds data."""
    recipe = Recipe(
        subject.source, subject.target, subject.options, subject.chosen_options, arguments
    )
    name, kernel, text = recipe.describe()
    sources: Any = types.SimpleNamespace(source=lambda _: text)
    title = f"{kernel['name']} gave a wrong result with Triton {kernel['triton']}."
    script = reproducer.from_source(title, sources, kernel, kernel["target"])
    if extensions := kernel["extensions"]:
        script = f"import triton_graft\n\ntriton_graft.enable(*{extensions!r})\n{script}"
    if sum(each["size"] for each in launch["buffers"]) > _MOST_BYTES:
        raise Unsupported(f"its tensors take more than {_MOST_BYTES >> 30} GiB")
    before = SparseMemory(launch, *inputs).buffers
    script += "\nfrom typing import Any\n" + reproducer.launching(launch, before, bounds)
    path = _runs.cache_folder("reproducers") / f"{kernel['function'][:100]}-{name[:8]}.py"
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    write_whole(path, script.encode())
    return path
