import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def kernel(out, src, FORM: tl.constexpr):
    i = tl.arange(0, 128)
    if FORM == "load":
        x = tl.load(src + i, cache_modifier=".ca", eviction_policy="evict_last")
    elif FORM == "volatile":
        x = tl.load(src + i, cache_modifier=".cg", volatile=True)
    elif FORM == "volatile-policy":
        x = tl.load(src + i, eviction_policy="evict_first", volatile=True)
    else:
        x = tl.load(src + i, eviction_policy="evict_first")
    policy: tl.constexpr = "evict_first" if FORM == "store" else ""
    tl.store(out + i, x, cache_modifier=".cs", eviction_policy=policy)


def cases():
    x = integers(128)
    for form in "load", "store", "volatile", "volatile-policy", "one-each":
        yield Case(form, kernel, x, (x,), {"FORM": form}, hit=form != "one-each")
