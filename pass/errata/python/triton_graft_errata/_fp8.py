"""What the cures of ptxas's conversions to and from fp8 share."""

import re

from ._ptx import hidden

#: Makes a pair of fp8 values. Its groups are what precedes the result, the result, and the rest.
CONVERSION = re.compile(r"(cvt\.\S*satfinite\S*\.e[45]m[23]x2\.\w+\s+)(%rs\d+)(,[^;]*;)")
HALF = re.compile(r"%rs\d+")
#: LLVM cannot drop a load that such a predicate masks, but ptxas does.
NEVER_TRUE = re.compile(r"mov\.pred\s+%p\d+,\s*0;")


def shielded(conversion: re.Match[str]) -> str:
    """The conversion, in a form that ptxas cannot fuse with what packs its result."""
    start, result, rest = conversion.groups()
    return f"{{ .reg .b16 pair; {start}pair{rest} {hidden(result, 'pair', 16)} }}"
