"""Turns division by a power of two into multiplication. Importing this switches it on."""

from pathlib import Path

import triton_graft

plugin = Path(__file__).with_name("libexample.so")
extension = triton_graft.register("example", __name__, plugin=plugin)
extension.add_pass("example", at="ttir")
