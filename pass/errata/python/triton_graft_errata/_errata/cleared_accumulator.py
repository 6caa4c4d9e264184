from .._erratum import Erratum

ERRATUM = Erratum(
    id="cleared-accumulator",
    effect="wrong",
    fault="An accumulator that a branch clears after a loop's dot keeps its sums, for all but the "
    "next dot.",
    cure="Skip OptimizeAccumulatorInit.",
    reports=(),
    targets=("cuda",),
    archs=range(100, 120),
    at="ttir",
    skip="ttgpuir.optimize_accumulator_init",
)
