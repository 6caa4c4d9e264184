from .._erratum import Erratum

ERRATUM = Erratum(
    id="warp-specialize-descriptor",
    effect="crash",
    fault="Warp specialisation fails on a large dot with descriptors made on the host.",
    cure="Do not specialise.",
    reports=("https://github.com/triton-lang/triton/issues/11587",),
    since=(3, 4),
    targets=("cuda",),
    archs=range(90, 100),
    at="ttir",
)
