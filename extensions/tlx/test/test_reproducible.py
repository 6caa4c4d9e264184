"""A kernel compiles to the same code each time, so that ranks and caches agree."""

from snippets import Snippet

SEVERAL_ALLOCATIONS = """
    c = tlx.local_alloc((64, 64), tl.float16, 1)[0]
    d = tlx.local_alloc((64, 64), tl.float16, 1)[0]
    for i in range(n):
        if i % 3 == 0:
            a, c = c, a
        else:
            a, d = d, a
        tlx.local_store(a, load(X, (64, 64)))
        store(X, tlx.local_load(c) + tlx.local_load(d))
"""


def test_a_buffer_that_may_come_from_several_allocations(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_ALWAYS_COMPILE", "1")
    found = {Snippet(tmp_path, SEVERAL_ALLOCATIONS).compile().asm["ptx"] for _ in range(5)}
    assert len(found) == 1
