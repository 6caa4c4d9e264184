"""The extension, with the steps and the launch option that every back end shares."""

import math
import operator
from pathlib import Path
from typing import Any

import triton

import triton_graft
from triton_graft import Compilation, CompileError, Patch
from triton_graft.language import carry_lost_variables, current_builder

_MAX_CLUSTER = 8

extension = triton_graft.register(
    "tlx", "triton_graft_tlx", plugin=Path(__file__).parent / "libtlx.so"
)


class OutOfResources(CompileError, triton.OutOfResources):
    """The kernel needs more of something than a GPU has. The autotuner skips such a choice."""

    def __init__(self, found: dict[str, Any]) -> None:
        file, line = found["location"][0] if found["location"] else (None, None)
        self.message = f"{file}:{line}: {found['message']}"
        self.extension, self.file, self.line, self.command = "tlx", file, line, None
        self.required, self.limit, self.name = found["required"], found["limit"], found["name"]
        self.args = (found,)

    def __str__(self) -> str:
        return self.message

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.args


def _check_cluster(value: Any) -> tuple[int, ...] | None:
    try:
        shape = tuple(map(operator.index, value))
    except TypeError:
        shape = ()
    if len(shape) != 3 or min(shape) < 1 or math.prod(shape) > _MAX_CLUSTER:
        raise ValueError(
            f"ctas_per_cga is {value!r}; it must be three positive integers "
            f"whose product is at most {_MAX_CLUSTER}"
        )
    return shape if math.prod(shape) > 1 else None


def cluster_of(options: Any) -> tuple[int, ...]:
    return tuple(getattr(options, "ctas_per_cga", (1, 1, 1)))


def cluster_size(options: Any) -> int:
    return math.prod(cluster_of(options))


def pass_options(compilation: Compilation) -> dict[str, Any]:
    options = compilation.options
    return {
        "warps": options.num_warps,
        "registers": getattr(options, "maxnreg", None) or 0,
        "cluster": ",".join(map(str, cluster_of(options))),
    }


def _prepare_options(compilation: Compilation) -> dict[str, Any]:
    return pass_options(compilation) | {"for_cpu": compilation.target.backend == "cpu"}


def uses_tlx(compilation: Compilation) -> bool:
    return compilation.is_flagged


extension.add_launch_option("ctas_per_cga", _check_cluster)
extension.add_pass("tlx-prepare", at="source", options=_prepare_options, when=uses_tlx)


@extension.hook("source")
def _refuse_overflow(compilation: Compilation) -> None:
    if found := compilation.data.get("overflow"):
        raise OutOfResources(found)


@extension.patcher
def _carry_variables(patch: Patch) -> None:
    """A pipeline keeps `previous = slot`, which Triton's loops drop from 3.5 on."""

    def has_used_tlx() -> bool:
        builder = current_builder()
        return builder is not None and bool(builder.data(extension).get("used"))

    carry_lost_variables(patch, has_used_tlx)
