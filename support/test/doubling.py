"""An importable extension that doubles what kernels store."""

import os

import triton_graft

extension = triton_graft.register(
    "doubling",
    __name__,
    plugin=os.environ["PROBE_PLUGIN"],
    options={"action": "double"},
    on_failure="warn",
)
extension.add_pass(
    "probe",
    options=lambda _: {"action": "crash"} if os.environ.get("PROBE_FAILS") else extension.options,
)
