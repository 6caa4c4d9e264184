"""Where core's own files are."""

from pathlib import Path

PACKAGE = "triton_graft"
HOST = Path(__file__).parent / "bin" / "graft-opt"
CRASH_GUARD = Path(__file__).parent / "lib" / "libcrash-guard.so"
