from .._erratum import Erratum

ERRATUM = Erratum(
    id="dot-tail",
    effect="wrong",
    fault="On eight warps, one group reuses the shared memory that "
    "the other's last dot still reads.",
    cure="Put a barrier after the wait for it.",
    reports=("https://github.com/triton-lang/triton/issues/11047",),
    fixed_in=(3, 9),
    targets=("cuda",),
    archs=range(90, 100),
    in_gluon=True,
    at="ttgir",
    ttgir_sign="warp_group_dot",
)
