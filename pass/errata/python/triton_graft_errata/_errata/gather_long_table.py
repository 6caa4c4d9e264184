from .._erratum import Erratum

ERRATUM = Erratum(
    id="gather-long-table",
    effect="crash",
    fault="Compiling can take minutes if `tl.gather` reads a table of a few long rows.",
    cure="Keep the gather's layout.",
    reports=(),
    at="ttir",
)
