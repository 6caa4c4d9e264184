"""Makes Triton accept the launch options that extensions add."""

import contextvars
import keyword
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

import triton

from .._errors import GraftError
from .._model import job as jobs
from .._model.definition import Patcher
from .._model.launch_option import LaunchOption
from .._patch import Patch
from . import probes

#: What a launch, a `Config` or a kernel's metadata has besides the back ends' options.
_TAKEN = ("graft", "grid", "hash", "kwargs", "name", "pre_hook", "shared", "target", "warmup")

#: Values for the options that are not given, where it is not our code that calls Triton.
implied: contextvars.ContextVar[Mapping[str, Any]] = contextvars.ContextVar(
    "implied", default=MappingProxyType({})
)


def check_name(name: str) -> None:
    if not name.isidentifier() or name.startswith("_") or keyword.iskeyword(name):
        raise GraftError(f"{name!r} cannot name a launch option; write a name such as 'my_option'")
    if name in {*_TAKEN, *probes.option_names("cuda"), *probes.option_names("hip")}:
        raise GraftError(f"Triton already has a use for {name!r}, so it cannot be a launch option")


def add_to(options: Any, backend: object, given: Mapping[str, Any]) -> Any:
    """Adds to what a back end has parsed. Triton's keys and metadata take all of `vars`."""
    for name, option in jobs.snapshot_for(backend).launch_options.items():
        if (value := option.normalized(given.get(name, implied.get().get(name)))) is not None:
            vars(options)[name] = value
    if (job := jobs.running.get()) and not job.options:
        job.options = dict(vars(options))
    return options


def config_patcher(option: LaunchOption) -> Patcher:
    """A `Config` keeps the option in its `kwargs`, which all that copy or compare one know of."""
    name = option.name

    def init(stock: Any, config: Any, *args: Any, **kwargs: Any) -> None:
        given = kwargs.pop(name, None)
        stock(config, *args, **kwargs)
        if given is not None or name in config.kwargs:
            settings = dict(config.kwargs)
            # The autotuner's cache on disk gives it back in `kwargs`, with lists for tuples.
            stored = settings.pop(name, None)
            value = option.normalized(stored if given is None else given)
            config.kwargs = settings if value is None else {**settings, name: value}

    def patch_config(patch: Patch) -> None:
        patch.wrap(triton.Config, "__init__", init)
        patch.attribute(triton.Config, name, property(lambda config: config.kwargs.get(name)))

    return patch_config
