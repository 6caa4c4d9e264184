"""What a compiled kernel reads and writes through each argument."""

import pytest
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from triton_graft import compilations, features

TARGETS = [GPUTarget("cuda", 90, 32), GPUTarget("cuda", 80, 32), GPUTarget("hip", "gfx942", 64)]


def accesses(kernel, *types, target=TARGETS[0]):
    source = ASTSource(kernel, dict(zip(kernel.arg_names, types)))
    found = compilations.accesses(triton.compile(source, target))
    elsewhere = found.written_elsewhere and found.written_elsewhere[1]
    return " ".join(sorted(found.read)), " ".join(sorted(found.written)), elsewhere


@triton.jit(noinline=True)
def either(a, b, n):
    if n > 0:
        return a
    return b + 1


@triton.jit
def plain(a, b, c, d, unused, n):
    tl.store(either(b, c, n), tl.load(a))
    tl.atomic_max(d + tl.load(a), n)


@pytest.mark.parametrize("target", TARGETS, ids=str)
def test_loads_stores_and_atomics(target):
    assert accesses(plain, *["*i32"] * 5, "i32", target=target) == ("a d", "b c d", None)


@triton.jit
def cast(a, offsets, n):
    address = a.to(tl.int64)
    for i in range(n):
        address += tl.load(offsets + i)
    tl.store(address.to(tl.pointer_type(tl.int32)), 1)


def test_an_address_that_goes_through_an_integer():
    assert accesses(cast, "*i32", "*i64", "i32") == ("offsets", "a", None)


@triton.jit
def chased(a, table, n):
    address = a.to(tl.int64)
    for i in range(n):
        tl.store(address.to(tl.pointer_type(tl.int32)), 1)
        address = tl.load(table + i) + 4


@triton.jit
def only_read(a, address):
    tl.store(a, tl.load(address.to(tl.pointer_type(tl.int32))))


def test_addresses_from_elsewhere():
    line = chased.fn.__code__.co_firstlineno + 4
    assert accesses(chased, "*i32", "*i64", "i32") == ("table", "a", line)
    assert accesses(only_read, "*i32", "i64") == ("", "a", None)


@triton.jit
def assembled(a, b, address):
    text: tl.constexpr = "st.global.b32 [$1], 1; mov.b32 $0, 0;"
    tl.inline_asm_elementwise(text, "=r,l", [a + tl.load(b)], tl.int32, is_pure=False, pack=1)
    tl.inline_asm_elementwise(text, "=r,l", [address], tl.int32, is_pure=False, pack=1)


def test_inline_assembly():
    line = assembled.fn.__code__.co_firstlineno + 4
    assert accesses(assembled, "*i32", "*i32", "i64") == ("a b", "a", line)


@triton.jit
def described(source, target, pair):
    target.store([0, 0], source.load([0, 0]) + tl.load(pair[0]))
    tl.store(pair[1], 0)


@pytest.mark.only_if(features.has("host_descriptors"), reason="this Triton has no host descriptors")
@pytest.mark.parametrize("target", TARGETS, ids=str)
def test_descriptors_and_tuples(target):
    types = *["tensordesc<fp32[16, 16]>"] * 2, ("*fp32", "*fp32")
    assert accesses(described, *types, target=target) == ("pair[0] source", "pair[1] target", None)
