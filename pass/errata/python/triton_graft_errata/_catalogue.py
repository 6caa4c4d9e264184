"""Every erratum, by id. Each module of `_errata` defines one."""

import importlib
import pkgutil
from collections.abc import Iterable

from triton_graft import GraftError

from . import _errata
from ._erratum import Erratum

_modules = (
    importlib.import_module(f"{_errata.__name__}.{each.name}")
    for each in pkgutil.iter_modules(_errata.__path__)
)
CATALOGUE: dict[str, Erratum] = {module.ERRATUM.id: module.ERRATUM for module in _modules}


def checked_ids(ids: str | Iterable[str]) -> set[str]:
    wanted = {ids} if isinstance(ids, str) else set(ids)
    for unknown in wanted - CATALOGUE.keys():
        raise GraftError(
            f"there is no erratum {unknown!r}; the choices are: {', '.join(CATALOGUE)}"
        )
    return wanted
