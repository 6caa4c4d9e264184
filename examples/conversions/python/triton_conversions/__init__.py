"""Warns of each layout conversion that goes through shared memory."""

from pathlib import Path

import triton_graft

plugin = Path(__file__).with_name("libconversions.so")
extension = triton_graft.register("conversions", __name__, plugin=plugin)
extension.add_pass("conversions", at="ttgir")
