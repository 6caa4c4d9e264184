"""A `wgmma` finds an operand in shared memory by a descriptor, which Triton makes by adding a
64-bit constant to a 14-bit address. ptxas shares parts of such sums between dots, and then reads
a uniform register that it has not kept. The sum never carries, so it can be done in 32 bits.
"""

import collections
import re

from .._erratum import Erratum

_WGMMA = re.compile(r"wgmma\.mma_async[^;]*;")
_FUNCTION = re.compile(r"^\{.*?^\s*// -- End function", re.MULTILINE | re.DOTALL)
#: An instruction's name, the registers that it may write, and its other operands.
_INSTRUCTION = re.compile(r"\b([a-z]+\.[\w.:]+)\s+(%\w+|\{[^{};]*\}),([^;]*);")
_SUM = re.compile(r"^\t(add\.s|or\.b)64\s+(%rd\d+),\s*(%rd\d+),\s*(-?\d+);", re.MULTILINE)
_NARROW_SUM = (
    "\t{{ .reg .b32 low; cvt.u32.u64 low, {1}; {0}32 low, low, {2}; mov.b64 {3}, {{low, {4}}}; }}"
)
_ADDRESS_BITS = 14


def _find_addresses(function: str) -> set[str]:
    """The registers whose every value has at most 14 bits."""
    writes = collections.defaultdict(list)
    for name, results, operands in _INSTRUCTION.findall(function):
        for register in re.findall(r"%rd?\d+", results):
            writes[register].append((name, operands.rpartition(",")[2].strip(), "{" in results))
    small = set(writes)

    def is_small(name: str, last: str, is_one_of_several: bool) -> bool:
        if name == "bfe.u32":
            return last == str(_ADDRESS_BITS)
        passes_on = name in ("and.b32", "and.b64", "mov.b32", "mov.b64", "cvt.u64.u32")
        fits = last in small or (last.isdigit() and int(last) < 2**_ADDRESS_BITS)
        return passes_on and fits and not is_one_of_several

    while others := {each for each in small if not all(is_small(*it) for it in writes[each])}:
        small -= others
    return small


def _add_in_32_bits(ptx: str) -> tuple[str, list[int]]:
    offsets = []

    def edit(function: re.Match[str]) -> str:
        descriptors = set(re.findall(r"%rd\d+", " ".join(_WGMMA.findall(function[0]))))
        addresses = _find_addresses(function[0]) if descriptors else set()

        def narrow(total: re.Match[str]) -> str:
            operation, result, address, constant = total.groups()
            high, low = divmod(int(constant) % 2**64, 2**32)
            if result not in descriptors or address not in addresses or low >= 2**31:
                return total[0]
            offsets.append(function.start() + total.start())
            return _NARROW_SUM.format(operation, address, low, result, high)

        return _SUM.sub(narrow, function[0])

    return _FUNCTION.sub(edit, ptx) if "wgmma.mma_async" in ptx else ptx, offsets


ERRATUM = Erratum(
    id="wgmma-descriptor",
    effect="wrong",
    fault="ptxas can lose the address of a dot's operand in a kernel with several dots.",
    cure="Work it out in 32 bits.",
    reports=(
        "https://github.com/fla-org/flash-linear-attention/issues/984",
        "https://github.com/triton-lang/triton/issues/11366",
    ),
    since=(3, 4),
    fixed_in_ptxas=(12, 9),
    targets=("cuda",),
    archs=range(90, 91),
    in_gluon=True,
    edits={"ptx": _add_in_32_bits},
)
