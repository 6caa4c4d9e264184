from .._erratum import Erratum

ERRATUM = Erratum(
    id="divergent-reduction",
    effect="wrong",
    fault="Threads round a sum of products differently, and so part ways at an `if` that tests it.",
    cure="Give all of them the first one's result.",
    reports=("https://github.com/triton-lang/triton/issues/7264",),
    targets=("cuda",),
    at="ttir",
    goes_last=True,
)
