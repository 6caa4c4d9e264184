"""An importable extension that doubles what a kernel stores if its two pointers overlap."""

import os

import triton_graft

extension = triton_graft.register(
    "doubling_if_overlapping", __name__, plugin=os.environ["PROBE_PLUGIN"], launch_facts="overlap"
)
extension.add_pass("probe", options={"action": "double"}, when=lambda c: c.arguments_may_overlap)


@extension.hook("source")
def depend(compilation):
    if compilation.name.startswith("add_five"):
        compilation.depend_on_overlap([(0, 1)])
