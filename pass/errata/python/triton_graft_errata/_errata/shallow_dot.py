from .._erratum import Erratum

ERRATUM = Erratum(
    id="shallow-dot",
    effect="wrong",
    fault="A small dot of values that were unpacked from bytes, as from int4, adds half of K twice "
    "and the rest never.",
    cure="Give each thread fewer neighbours.",
    reports=("https://github.com/triton-lang/triton/pull/11691",),
    fixed_in=(3, 9),
    targets=("cuda",),
    at="ttgir",
    ttgir_sign=r"kWidth = (?:4|8|16)}>> \*",
)
