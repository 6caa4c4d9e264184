from .._erratum import Erratum

ERRATUM = Erratum(
    id="loop-reduction",
    effect="wrong",
    fault="A row reduction in a loop is miscompiled, or aborts, unless it is a plain "
    "accumulation that is read once.",
    cure="Skip OptimizeThreadLocality.",
    reports=(
        "https://github.com/triton-lang/triton/issues/11836",
        "https://github.com/triton-lang/triton/pull/11305",
        "https://github.com/triton-lang/triton/issues/11631",
        "https://github.com/triton-lang/triton/pull/11682",
    ),
    at="ttir",
    skip="ttgpuir.optimize_thread_locality",
)
