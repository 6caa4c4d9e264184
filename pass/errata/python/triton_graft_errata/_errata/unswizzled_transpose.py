from .._erratum import Erratum

ERRATUM = Erratum(
    id="unswizzled-transpose",
    effect="wrong",
    fault="A transposed view of shared memory is read by rows if its NVMMA layout has no swizzle.",
    cure="Load the buffer as it lies, and transpose the registers.",
    reports=("https://github.com/triton-lang/triton/pull/10453",),
    since=(3, 5),
    fixed_in=(3, 8),
    targets=("cuda",),
    in_gluon=True,
    at="ttgir",
    ttgir_sign="swizzlingByteWidth = 0, transposed = true",
)
