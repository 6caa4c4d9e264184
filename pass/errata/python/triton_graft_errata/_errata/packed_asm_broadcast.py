from .._erratum import Erratum

ERRATUM = Erratum(
    id="packed-asm-broadcast",
    effect="wrong",
    fault="Inline assembly with `pack` above 1 is moved before a broadcast, and gets other packs.",
    cure="Skip ReorderBroadcast.",
    reports=("https://github.com/triton-lang/triton/pull/11238",),
    at="source",
    skip="ttir.reorder_broadcast",
)
