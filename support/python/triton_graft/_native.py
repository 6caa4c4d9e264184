"""Loads upstream's kind of plugin, which links into Triton itself."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from . import _state
from ._errors import GraftError
from ._extension import Extension, register
from ._steps import Step, check_choice, parse_place

_PATHS_VARIABLE = "TRITON_PLUGIN_PATHS"


def listed_libraries() -> list[Path]:
    """The plugins that a release without `extend_with` loads as it is imported."""
    paths = os.environ.get(_PATHS_VARIABLE, "").split(os.pathsep)
    return [Path(path).resolve() for path in paths if path]


def _installed_release() -> str:
    """Without importing Triton, which may be what loads the plugin."""
    from importlib import metadata

    if "triton" in sys.modules:
        return str(sys.modules["triton"].__version__)
    return metadata.version(metadata.packages_distributions()["triton"][0])


def is_loaded(library: Path) -> bool:
    return str(library) in Path("/proc/self/maps").read_text()


def _load(name: str, library: Path) -> None:
    if "triton" not in sys.modules and library not in listed_libraries():
        os.environ[_PATHS_VARIABLE] = os.pathsep.join(map(str, [*listed_libraries(), library]))
    from triton._C.libtriton import ir, passes

    if not hasattr(passes, "plugin"):
        raise GraftError(f"{name} is a native plugin, and this Triton cannot load those")
    if hasattr(passes.plugin, "extend_with"):
        for extend in (passes.plugin.extend_with, ir.extend_dialects_with, ir.builder.extend_with):
            extend(str(library))
    elif not is_loaded(library):
        raise GraftError(
            f"this Triton loads native plugins only as it is imported: load {name} before "
            f"importing triton, or add {library} to {_PATHS_VARIABLE}"
        )


def load_native(
    name: str,
    module: str,
    library: str | os.PathLike[str],
    *,
    triton: str,
    passes: Mapping[str, Mapping[str, Any]] | None = None,
) -> Extension:
    """Loads a native plugin that was built for the Triton release `triton`, such as "3.8".

    `passes` places the plugin's passes: `{"my_pass": {"after": "ttir.combine", "args": ["1"]}}`,
    with `at`, `before` and `after` as in `Extension.add_pass`.
    """
    path = Path(library).resolve()
    if not path.is_file():
        raise GraftError(f"the native plugin {name}, {library}, does not exist")
    release = _installed_release().partition("+")[0]
    if not f"{release}.".startswith(f"{triton}."):
        raise GraftError(
            f"the native plugin {name} was built for Triton {triton}, and would crash {release}"
        )
    _load(name, path)
    from ._stock_passes import plugin_passes

    placed = []
    for pass_name, place in (passes or {}).items():
        check_choice("the native pass", pass_name, sorted(plugin_passes()))
        for key in place:
            check_choice(f"the setting of {pass_name}", key, ("at", "before", "after", "args"))
        where = parse_place(place.get("at"), place.get("before"), place.get("after"))
        placed.append((pass_name, *where, [str(each) for each in place.get("args", ())]))
    extension = register(name, module)
    _state.redefine(extension, lambda old: {"native_library": path})
    for each in placed:
        extension._add(Step(name, "native", *each))
    return extension
