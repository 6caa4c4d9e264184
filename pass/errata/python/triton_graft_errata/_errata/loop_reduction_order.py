from .._erratum import Erratum

ERRATUM = Erratum(
    id="loop-reduction-order",
    effect="wrong",
    fault="A row reduction in a loop mixes rows, unless the tile lies in memory by rows.",
    cure="Skip OptimizeThreadLocality.",
    reports=("https://github.com/triton-lang/triton/pull/11186",),
    fixed_in=(3, 9),
    at="ttir",
    skip="ttgpuir.optimize_thread_locality",
)
