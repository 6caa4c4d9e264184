"""What a kernel's IR shows of how its programs depend on each other."""

import re

_ATOMIC = re.compile(r"tt\.(atomic|descriptor_reduce)|async_tma_reduce")
_RESULT_OF_ATOMIC = re.compile(r"(%[\w.$-]+) = \"?tt\.atomic")
_ARITHMETIC = re.compile(
    r"arith\.(add|sub|mul|div)f|math\.|tt\.(dot|extern_elementwise)|warp_group_dot|tc_gen5_mma"
)


def has_atomics(code: str) -> bool:
    return bool(_ATOMIC.search(code))


def computes_in_assembly(code: str) -> bool:
    return bool(re.search(r'tt\.elementwise_inline_asm "(?!griddepcontrol\.)', code))


def may_wait(code: str) -> bool:
    """Whether a program may spin until another program, kernel or device has done something."""
    polls = re.search(r"tt\.atomic|isVolatile = true|asm.*ld\.(acquire|relaxed|volatile)", code)
    return bool(polls and "scf.while" in code) or "tt.atomic_poll" in code


def depends_on_order(code: str) -> bool:
    """Whether the order of its atomics may change more than how a sum rounds."""
    is_used = (
        len(re.findall(re.escape(name) + r"(?![\w.$-])", code)) > 1
        for name in _RESULT_OF_ATOMIC.findall(code)
    )
    return any(is_used) or bool(re.search(r"tt\.atomic_(cas|rmw exch)", code))


def rounds(code: str) -> bool:
    return bool(_ARITHMETIC.search(code))
