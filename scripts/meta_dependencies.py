"""Makes the meta-package depend on each folder of the checkout, or on its wheel."""

import os
from pathlib import Path
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface

FOLDERS = {
    "core": "support",
    "cpu": "backend/cpu",
    "split": "pass/split",
    "align": "pass/align",
    "widen": "pass/widen",
    "intensity": "pass/intensity",
    "errata": "pass/errata",
    "tile": "dialect/tile",
    "compat": "extensions/compat",
    "tlx": "extensions/tlx",
    "tune": "extensions/tune",
    "launch": "extensions/launch",
    "tools": "tools",
    "verify": "extensions/verify",
}
# As in triton_graft.system, which is not installed yet when this runs.
OFF = ("", "0", "false", "no", "off")


class Dependencies(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        # A wheel that is handed on must not refer to the folders that it was built from.
        pinned = os.environ.get("GRAFT_PIN_VERSIONS", "").strip().lower() not in OFF
        metadata["dependencies"] = [
            f"triton-graft-{name}=={metadata['version']}"
            if pinned
            else f"triton-graft-{name} @ {Path(self.root, folder).as_uri()}"
            for name, folder in FOLDERS.items()
        ]
