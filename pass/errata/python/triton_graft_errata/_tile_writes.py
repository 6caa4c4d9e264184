"""Writes with plain instructions the tiles that TMA would write wrongly.

All that is needed is in the descriptor, whoever has made it. NVIDIA does not document its layout,
but ptxas shows it as it compiles `tensormap.replace`, and a test holds `PLACES` against that.
"""

import re

from ._code import replace_all, statements
from ._ptx import Flow

#: The offsets of a descriptor's fields. A box's sizes are bytes and the extents are words, each
#: less one. The strides count 16 bytes, and are words with four more bits each in `stride_tops`.
PLACES = {"base": 0, "flags": 8, "strides": 12, "stride_tops": 28, "extents": 32, "box": 55}
#: The first bit of each, among the flags.
TYPE_BIT, SWIZZLE_BIT = 7, 13

#: In the order of their numbers in a descriptor. The second f32 and the last two are its variants.
_TYPES = ["u8", "u16", "u32", "s32", "u64", "s64", "f16", "f32", "f32", "f64", "bf16", "f32", "f32"]
_BITS = [int(each.lstrip("bfsu")) for each in _TYPES]
#: For each type, two bits with the logarithm of its bytes.
_SHIFTS = sum((bits.bit_length() - 4) << 2 * number for number, bits in enumerate(_BITS))

_WRITE = re.compile(
    r"(?:@(?P<issues>%?\w+)\s+)?cp(?:\.reduce)?\.async\.bulk\.tensor\.\dd"
    r"(?P<scatters>\.tile::scatter4)?\.global\.shared::cta"
    r"(?:\.(?P<update>add|min|max|and|or|xor))?(?:\.tile)?\.bulk_group\S*\s+"
    r"\[(?P<map>%\w+),\s*\{(?P<starts>[^}]*)\}\],\s*\[(?P<tile>%r\d+)(?:\s*\+\s*(?P<offset>\d+))?\]"
    r"[^;]*;"
)
_REGISTERS = """
.reg .pred g_issues, g_hard, g_test, g_inside;
.reg .b16 g_b16, g_old, g_new, g_seen;
.reg .b32 g_a, g_b, g_c, g_b32, g_flags, g_type, g_shift, g_last, g_size, g_warp, g_waiting,
  g_lane, g_tile, g_chunk, g_rest, g_bytes, g_from, g_start<5>;
.reg .b64 g_map, g_to, g_wide, g_b64;
"""


def _read_row(load: str, descriptor: str) -> str:
    """Gives the type, its shift, and the last column of the array and of the box."""
    return f"""
    {load}.b32 g_flags, [{descriptor}+{PLACES["flags"]}];
    {load}.b32 g_last, [{descriptor}+{PLACES["extents"]}];
    {load}.u8 g_size, [{descriptor}+{PLACES["box"]}];
    bfe.u32 g_type, g_flags, {TYPE_BIT}, 4; shl.b32 g_a, g_type, 1;
    bfe.u32 g_shift, {_SHIFTS}, g_a, 2;"""


def _read_row_quickly(descriptor: str, load: str, flow: Flow) -> str:
    """The host's descriptors are parameters, which cost next to nothing to read."""
    sources = list(flow.sources(descriptor, re.compile(r"cvta\.param")))
    if [each.name[:4] for each in sources] == ["cvta", "mov."] and not sources[1].registers:
        return _read_row("ld.param", sources[1].operands.strip())
    zeros = "mov.b32 g_flags, 0; mov.b32 g_last, 0; mov.b32 g_size, 0;"
    return zeros + _read_row(f"@g_issues {load}", descriptor)


def _test(starts: list[str], update: str | None, reading: str) -> str:
    """Whether the tile starts before the array, holds a ragged row's end, or has no such atomic."""
    text = "mov.b32 g_a, 0;" + "".join(f" or.b32 g_a, g_a, {start};" for start in starts)
    text += " setp.lt.s32 g_hard, g_a, 0;"
    if reading:
        text += f"""{reading}
        add.s32 g_a, g_last, 1; shl.b32 g_a, g_a, g_shift; and.b32 g_a, g_a, 15;
        setp.ne.s32 g_test, g_a, 0;
        sub.s32 g_a, g_last, {starts[0]}; setp.le.and.u32 g_test, g_a, g_size, g_test;
        or.pred g_hard, g_hard, g_test;"""
    if reading and update in ("and", "or", "xor"):
        text += f" setp.eq.or.s32 g_hard, g_type, {_TYPES.index('s64')}, g_hard;"
    return text


def _index_along(dim: int, load: str) -> str:
    return f"""
    {load}.u8 g_b, [g_map+{PLACES["box"] + dim}];
    and.b32 g_a, g_rest, g_b; add.s32 g_a, g_a, g_start{dim};
    popc.b32 g_b, g_b; shr.u32 g_rest, g_rest, g_b;"""


#: A scatter's tile has four rows, and a start for each.
_SCATTERED_ROW = "mov.b32 g_a, g_start1; {} shr.u32 g_rest, g_rest, 2;".format(
    " ".join(
        f"setp.eq.s32 g_test, g_rest, {row}; selp.b32 g_a, g_start{row + 1}, g_a, g_test;"
        for row in (1, 2, 3)
    )
)


def _place_chunk(indices: list[str], load: str) -> str:
    """For 16 bytes of the tile, gives where they go and how many are within the array.

    The chunks are counted row by row, and each size of a box is a power of two. For each dimension
    but the rows' own, `indices` has the code that takes its index from that count.
    """
    text = f"""
    shl.b32 g_a, g_chunk, 4; shr.u32 g_rest, g_a, g_shift;
    and.b32 g_a, g_rest, g_size; add.s32 g_a, g_a, g_start0;
    popc.b32 g_b, g_size; shr.u32 g_rest, g_rest, g_b;
    setp.ge.s32 g_inside, g_a, 0; setp.le.and.s32 g_inside, g_a, g_last, g_inside;
    sub.s32 g_bytes, g_last, g_a; min.s32 g_bytes, g_bytes, 15; add.s32 g_bytes, g_bytes, 1;
    shl.b32 g_bytes, g_bytes, g_shift; min.s32 g_bytes, g_bytes, 16;
    cvt.s64.s32 g_wide, g_a; shl.b64 g_wide, g_wide, g_shift;
    {load}.b64 g_to, [g_map+{PLACES["base"]}]; add.s64 g_to, g_to, g_wide;"""
    for dim, index in enumerate(indices, 1):
        text += f"""{index}
        {load}.b32 g_b, [g_map+{PLACES["extents"] + 4 * dim}];
        setp.ge.and.s32 g_inside, g_a, 0, g_inside; setp.le.and.s32 g_inside, g_a, g_b, g_inside;
        {load}.b32 g_b, [g_map+{PLACES["strides"] + 4 * (dim - 1)}];
        {load}.b32 g_c, [g_map+{PLACES["stride_tops"]}]; bfe.u32 g_c, g_c, {4 * (dim - 1)}, 4;
        mov.b64 g_b64, {{g_b, g_c}}; shl.b64 g_b64, g_b64, 4;
        cvt.s64.s32 g_wide, g_a; mad.lo.s64 g_to, g_wide, g_b64, g_to;"""
    return text


def _update(update: str, kind: str, bits: int) -> str:
    if bits == 16 and update != "add":
        # `red` has these only for pairs.
        return f"""{{ @!g_test bra g_updated; ld.volatile.global.b16 g_seen, [g_to];
        g_again: mov.b16 g_old, g_seen; {update}.{kind} g_new, g_old, g_b16;
        atom.global.cas.b16 g_seen, [g_to], g_old, g_new;
        setp.ne.b16 g_test, g_seen, g_old; @g_test bra g_again;
        g_updated: }}"""
    kind = {"add": kind.replace("s", "u"), "min": kind, "max": kind}.get(update, f"b{bits}")
    return f"@g_test red.global.{update}{'.noftz' * (bits == 16)}.{kind} [g_to], g_b{bits};"


def _write_chunk(update: str | None) -> str:
    text, step = "", "mov.b32 g_a, 1;"
    if update is None:
        text = """
        setp.eq.s32 g_test, g_bytes, 16;
        @g_test ld.shared.v4.b32 {g_a, g_b, g_c, g_b32}, [g_from];
        @g_test st.global.v4.b32 [g_to], {g_a, g_b, g_c, g_b32};
        @g_test bra g_next_chunk;
        g_element: .pragma "nounroll"; ld.shared.u8 g_a, [g_from]; st.global.u8 [g_to], g_a;"""
    else:
        text, step = 'g_element: .pragma "nounroll";', f"{step} shl.b32 g_a, g_a, g_shift;"
        floats = {"add": ("f16", "bf16", "f32"), "min": ("f16", "bf16"), "max": ("f16", "bf16")}
        for number, (kind, bits) in enumerate(zip(_TYPES[:11], _BITS)):
            if kind in ("u32", "s32", "u64", "s64", *floats.get(update, ())):
                text += f"""
                setp.eq.s32 g_test, g_type, {number};
                @g_test ld.shared.b{bits} g_b{bits}, [g_from]; {_update(update, kind, bits)}"""
    return f"""{text}
    {step} add.s32 g_from, g_from, g_a; cvt.u64.u32 g_wide, g_a; add.s64 g_to, g_to, g_wide;
    sub.s32 g_bytes, g_bytes, g_a; setp.gt.s32 g_test, g_bytes, 0; @g_test bra g_element;"""


def _write_tiles(write: re.Match[str], starts: list[str], load: str) -> str:
    """The warp writes the tile of each of its threads that would have issued the instruction."""
    shared = {"g_a": "g_a", "g_b": "g_b", "g_tile": write["tile"]}
    shared |= {f"g_start{dim}": start for dim, start in enumerate(starts)}
    shuffles = (f"shfl.sync.idx.b32 {to}, {own}, g_lane, 31, g_warp;" for to, own in shared.items())
    indices = [_index_along(dim, load) for dim in range(1, len(starts))]
    return f"""
    vote.sync.ballot.b32 g_waiting, g_issues, g_warp;
    g_next_tile:
    bfind.u32 g_lane, g_waiting; mov.b64 {{g_a, g_b}}, {write["map"]};
    {" ".join(shuffles)} mov.b64 g_map, {{g_a, g_b}};
    {_read_row(load, "g_map")}
    mov.u32 g_a, %lanemask_lt; and.b32 g_a, g_a, g_warp; popc.b32 g_chunk, g_a;
    g_place: .pragma "nounroll";
    {_place_chunk([_SCATTERED_ROW] if write["scatters"] else indices, load)}
    setp.ne.s32 g_test, g_rest, 0; @g_test bra g_tile_done;
    @!g_inside bra g_next_chunk;
    mad.lo.s32 g_from, g_chunk, 16, g_tile; add.s32 g_from, g_from, {write["offset"] or 0};
    bfe.u32 g_a, g_flags, {SWIZZLE_BIT}, 2; bfe.u32 g_a, g_from, 7, g_a; shl.b32 g_a, g_a, 4;
    xor.b32 g_from, g_from, g_a;
    {_write_chunk(write["update"])}
    g_next_chunk: popc.b32 g_a, g_warp; add.s32 g_chunk, g_chunk, g_a; bra g_place;
    g_tile_done:
    bar.warp.sync g_warp;
    mov.b32 g_a, 1; shl.b32 g_a, g_a, g_lane; xor.b32 g_waiting, g_waiting, g_a;
    setp.ne.s32 g_test, g_waiting, 0; @g_test bra.uni g_next_tile;"""


def guard_writes(ptx: str, *, reads_descriptors: bool) -> tuple[str, list[int]]:
    """Tests the offsets of each write, and if asked its descriptor's rows and type.

    The first erratum to ask decides, so those that read descriptors must come first.
    """
    if "g_next_tile:" in ptx:
        return ptx, []
    # A descriptor that the kernel makes may have had another in its place, and in the cache.
    load = "ld.volatile" if "tensormap.cp_fenceproxy" in ptx else "ld"
    edits = []
    for write in statements(_WRITE, ptx, "async.bulk.tensor"):
        starts = [each.strip() for each in write["starts"].split(",")]
        reading = _read_row_quickly(write["map"], load, Flow(ptx)) if reads_descriptors else ""
        guarded = f"""{{ {_REGISTERS} mov.pred g_issues, {write["issues"] or 1};
        {_test(starts, write["update"], reading)}
        and.pred g_hard, g_hard, g_issues;
        activemask.b32 g_warp; vote.sync.any.pred g_hard, g_hard, g_warp;
        @!g_hard bra.uni g_by_tma;
        {_write_tiles(write, starts, load)}
        bra.uni g_written;
        g_by_tma: {write[0]}
        g_written: }}"""
        edits.append((write, re.sub(r"\s*\n\s*", "\n\t", guarded)))
    # The detector has named the lines.
    return replace_all(ptx, edits)[0], []
