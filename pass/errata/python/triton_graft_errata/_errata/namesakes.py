from triton_graft import Patch
from triton_graft.language import separate_namesakes

from .. import _frontend
from .._erratum import Erratum


def _patch(patch: Patch) -> None:
    separate_namesakes(patch, lambda: _frontend.hit(ERRATUM.id))


ERRATUM = Erratum(
    id="namesakes",
    effect="wrong",
    fault="Of two helpers with one name, such as two from one factory, a kernel calls only the "
    "first. One helper is likewise shared by calls whose tuples differ in nesting or in fields.",
    cure="A hook in the front end tells them apart.",
    reports=(),
    targets=None,
    patch=_patch,
)
