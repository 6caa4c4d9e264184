from .._erratum import Erratum

ERRATUM = Erratum(
    id="register-operand",
    effect="wrong",
    fault="A pipelined loop overwrites a dot's converted left operand while the dot reads it.",
    cure="Wait for the trip's last such dot.",
    reports=(
        "https://github.com/triton-lang/triton/issues/9433",
        "https://github.com/triton-lang/triton/pull/11781",
    ),
    since=(3, 4),
    fixed_in_ptxas=(13, 3),
    targets=("cuda",),
    archs=range(90, 100),
    at="ttgir",
    ttgir_sign="warp_group_dot",
)
