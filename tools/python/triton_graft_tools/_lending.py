"""Makes this Graft's extensions importable in a Python that does not have them."""

import os
import tempfile
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from triton_graft import program

from ._portable.trace import digest
from ._runs import cache_folder


def _home_of(package: str) -> str:
    spec = find_spec(package)
    assert spec and spec.origin
    return os.path.dirname(spec.origin)


def folders(extensions: Sequence[str]) -> list[str]:
    """For PYTHONPATH. They outlast the run, since the commands in a report name them.

    They hold no other package of this environment, so each side keeps its own Triton.
    """
    modules = {name: f"triton_graft_{name}" for name in extensions}
    homes = {package: _home_of(package) for package in ("triton_graft", *modules.values())}
    folder = cache_folder("lent") / digest(homes)[:8]
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as name:
            draft = Path(name, "draft")
            (listing := draft / "graft_lent-0.dist-info").mkdir(parents=True)
            (listing / "METADATA").write_text(
                "Metadata-Version: 2.1\nName: graft-lent\nVersion: 0\n"
            )
            entries = "".join(f"{name} = {module}\n" for name, module in modules.items())
            (listing / "entry_points.txt").write_text(f"[triton_graft.extensions]\n{entries}")
            for package, home in homes.items():
                (draft / package).symlink_to(home)
            try:
                draft.rename(folder)
            except OSError:
                if not folder.exists():  # Or another run has just made it.
                    raise
    start_up = program.environment(*extensions)["PYTHONPATH"].split(os.pathsep)[0]
    return [start_up, str(folder)]
