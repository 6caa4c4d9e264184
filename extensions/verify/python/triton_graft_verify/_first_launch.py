"""Takes a kernel's verdict from the cache, or has the launch examined, and acts on it."""

from typing import Any

import triton_graft.cache
from triton_graft.launches import FirstLaunch

from . import _verdicts
from ._extension import skipped
from ._verdicts import Verdict


def _cure_of(launch: FirstLaunch, cure: dict[str, Any]) -> Any:
    if kernel := triton_graft.cache.load(cure["reference"], launch.kernel.src):
        return kernel
    from triton_graft_tools.judging import Subject

    from ._cures import build

    return getattr(build(Subject(launch), cure["variant"]), "kernel", None)


def _follow(launch: FirstLaunch, verdict: Verdict) -> bool:
    """False if the launch has to be examined after all."""
    cure = verdict.cure and _cure_of(launch, verdict.cure)
    if verdict.status == "wrong" or (verdict.cure and not cure):
        return False
    launch.settle(cure)
    launch.run()
    _verdicts.announce(launch.key, verdict)
    return True


def examine(launch: FirstLaunch) -> None:
    known, unwanted = _verdicts.stored(launch.key), skipped()
    if known and known.kernel not in unwanted and _follow(launch, known):
        return
    # Only now, so that a run whose verdicts are all in the cache loads no more than this.
    from ._examination import Examination

    _verdicts.announce(launch.key, Examination(launch, known, unwanted).conclude())


def list_graph(path: str) -> None:
    detail = "is not judged: with `cpp_wrapper`, its kernels are launched from C++"
    _verdicts.announce(path, Verdict("unjudged", "a graph of torch.compile", path, 1, detail))
