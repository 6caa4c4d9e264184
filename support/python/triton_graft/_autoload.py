"""Imported at start-up when GRAFT_EXTENSIONS is set. It waits for `import triton`."""

import os

from ._import_hooks import when_imported
from ._state import enable, split_names

when_imported(
    "triton",
    lambda: enable(*split_names(os.environ.get("GRAFT_EXTENSIONS", ""))),
    also_wait_for="triton_graft",
)
