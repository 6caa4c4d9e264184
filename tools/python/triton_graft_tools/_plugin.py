"""Where the passes of src/Passes.td are."""

from pathlib import Path

PLUGIN = Path(__file__).with_name("libtools.so")
