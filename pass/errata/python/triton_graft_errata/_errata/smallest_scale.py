from .._erratum import Erratum

ERRATUM = Erratum(
    id="smallest-scale",
    effect="wrong",
    fault="`dot_scaled` takes a scale byte of 0 for zero, where it stands for 2⁻¹²⁷.",
    cure="Correct the decoding.",
    reports=("https://github.com/triton-lang/triton/pull/11624",),
    fixed_in=(3, 9),
    at="ttir",
    again_at="ttgir",
    ttgir_sign="errata.scaled_dot",
)
