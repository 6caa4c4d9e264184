from .._erratum import Erratum

ERRATUM = Erratum(
    id="unproven-axes",
    effect="wrong",
    fault="AxisInfo claims runs, alignment or repeats that an index does not have, after a "
    "`where`, sum, remainder, shift, cast or loop.",
    cure="Overrule what cannot be proven with hints.",
    reports=(
        "https://github.com/triton-lang/triton/issues/10067",
        "https://github.com/triton-lang/triton/pull/9297",
        "https://github.com/triton-lang/triton/issues/11544",
    ),
    in_gluon=True,
    at="ttir",
)
