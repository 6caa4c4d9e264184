"""Where core's own files are."""

from pathlib import Path

PACKAGE = "triton_graft"
HOST = Path(__file__).parent / "bin" / "graft-opt"
CRASH_GUARD = HOST.with_name("libcrash-guard.so")
