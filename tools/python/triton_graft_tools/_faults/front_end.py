"""Finds the function or the rule at fault, in the errors of Triton's front end.

The front end wraps an error once for each function that it is in. Each wrapper quotes that
function up to the line that failed, and puts a caret under the call.
"""

import ast
import dataclasses
import re
from collections.abc import Sequence

from . import messages, places
from .fault import Fault, results_changed_by
from .tracebacks import Frame, Link

EXCERPT = re.compile(r"\bat \d+:\d+:\n((?:.*\n)*?(.*)\n)( *)\^ *(?:\n|$)")

_LANGUAGE = re.compile(r"(?:triton\.language|language|tl|core)\.([\w.]+)")
_RULE = "a rule of the front end"
_FRONT_END = "triton.compiler.code_generator"


@dataclasses.dataclass(frozen=True)
class _Quote:
    source: str
    line: str
    #: The line, from the caret on.
    code: str
    reason: str


def _quote(link: Link) -> _Quote | None:
    found = EXCERPT.match(link.message)
    if not found:
        return None
    # After an empty line comes a wrapper's advice.
    reason = f"\n{link.message[found.end() :]}".partition("\n\n")[0].strip()
    return _Quote(found[1], found[2].strip(), found[2][len(found[3]) :], reason)


def is_from(link: Link) -> bool:
    return bool(EXCERPT.match(link.message))


def _calls(code: str) -> list[str]:
    """`tl.load(p).flip()` gives `tl.load` and `.flip`, which both start at the caret."""
    flat, depth = "", 0
    for character in code:
        depth -= character in ")]"
        if depth < 0:
            break
        flat += character * (depth == 0)
        depth += character in "(["
    chain = re.match(r"(?:[\w.]|\(\)|\[\]|[(\[]$)*", flat)
    return re.findall(r"([\w.]+)\(", chain[0]) if chain else []


def _callee(caller: _Quote, inner: _Quote | None) -> str:
    """The function of Triton's that a caret is under, as far as text can tell."""
    calls = _calls(caller.code)
    if not calls:
        return ""
    defined = re.search(r"^def (\w+)", inner.source, re.M) if inner else None
    named = [x for x in calls if defined and x.rpartition(".")[2] == defined[1]]
    call = (named or calls)[-1]
    if found := _LANGUAGE.fullmatch(call):
        return places.short_name(f"triton.language.{found[1]}")
    # Triton's own library is written in terms of `core`.
    if inner and re.search(r"\bcore\.\w+", inner.source) and not re.search(r"\btl\.", inner.source):
        return f"tl.{defined[1] if defined else call.rpartition('.')[2]}"
    return ""


def _library_path(links: Sequence[Link], quotes: Sequence[_Quote]) -> list[str]:
    """Triton's own `@jit` functions that the error is inside, since the user's last."""
    path: list[str] = []
    for caller, link, quote in zip(quotes, links[1:], quotes[1:]):
        if link.compiling:
            name = places.short_name(link.compiling) * link.compiling.startswith("triton.")
        else:
            name = _callee(caller, quote)
            name = name or (f"tl.{''.join(_calls(caller.code)[-1:])}" if path else "")
        path = [*path, name] if name else []
    return path


def _is_in_words(link: Link, quote: _Quote) -> bool:
    """As a builtin's error is repeated, from Triton 3.5. The front end's own come as a `repr`."""
    return link.type == "CompilationError" and not re.match(r"[A-Z]\w*\(|$", quote.reason)


def _builtin(root: Link, innermost: Link, quote: _Quote) -> str:
    """The builtin that raised the error, if one did."""
    for frame in root.frames if root is not innermost else ():
        is_wrapper = frame.function in ("wrapper", "check") or frame.function.startswith("<")
        if ".language." in places.triton_module(frame) and not is_wrapper:
            if not frame.function.startswith("_") and "semantic" not in frame.file:
                return places.label(frame)
            break
    calling = root.calling or innermost.calling
    if calling.startswith("triton.") and not calling.endswith((".wrapper", "__")):
        return places.short_name(calling)
    is_call = innermost.has_cause or "argument" in quote.reason or _is_in_words(innermost, quote)
    return _callee(quote, None) if is_call else ""


def _reason(link: Link, quote: _Quote) -> str:
    """An error of the front end's own is given as its `repr`."""
    first = quote.reason.partition("\n")[0]
    if found := re.fullmatch(r"([A-Z]\w*)\((.*)\)", first):
        try:
            text = str(ast.literal_eval(found[2])) if found[2] else ""
        except (ValueError, SyntaxError, MemoryError, RecursionError):
            text = found[2]
        return Link(found[1], repr(text) if found[1] == "KeyError" else text).headline
    return Link(link.type, first).headline


def _static_assertion(link: Link, quote: _Quote, message: str, function: str) -> Fault:
    """It is a rule of the function that makes it."""
    message = message if quote.reason else f"{link.type}: {quote.line}"
    rule = messages.without_particulars(message) if function and quote.reason else quote.line
    defined = re.search(r"^def (\w+)", quote.source, re.M)
    owner = link.compiling.rpartition(".")[2] or (defined[1] if defined else "a kernel")
    return Fault("error", message, function or f"a static_assert of {owner}", f"{function} {rule}")


def _visitor(frames: Sequence[Frame]) -> str:
    names = [x.function for x in frames if places.triton_module(x) == _FRONT_END]
    visitors = [name for name in names if re.fullmatch(r"visit_[A-Z]\w*", name)]
    return visitors[-1].removeprefix("visit_") if visitors else ""


def blame(chain: Sequence[Link]) -> Fault:
    """`chain` holds an error of the front end's, and ends with the first one raised."""
    pairs = [(link, quote) for link in chain if (quote := _quote(link))]
    links, quotes = [link for link, _ in pairs], [quote for _, quote in pairs]
    innermost, quote, root = links[-1], quotes[-1], chain[-1]
    message = _reason(innermost, quote) if root is innermost else root.headline
    path, builtin = _library_path(links, quotes), _builtin(root, innermost, quote)
    calls = [_callee(x, y) for x, y in zip(quotes, [*quotes[1:], None])]
    sketches = [f"a call of {name}" for name in dict.fromkeys([*calls, *path[:1], builtin]) if name]
    # An argument with a new meaning is an error in one kernel, and a wrong value in the next.
    sketches += map(results_changed_by, path[:1])
    public = [name for name in path if "._" not in name] or path
    function = public[-1] if public else ""

    if "CompileTimeAssertion" in innermost.type:
        fault = _static_assertion(innermost, quote, message, function)
        return dataclasses.replace(fault, sketches=tuple(sketches))
    if root is innermost and not quote.reason:  # A wrapper has kept only the outermost error.
        callee = _callee(quote, None) or "".join(_calls(quote.code)[-1:]) or quote.code
        return Fault("error", f"{message} in {quote.line}", callee, f"a call of {callee}")
    name = messages.removed_name(message, builtin)
    if name := messages.family_of(name, message):
        # Inside Triton's library, what is missing only shows that an argument was not as expected.
        if not function or not messages.is_accident(message):
            return Fault("error", message, name, name, sketches=tuple(sketches))

    template = messages.without_particulars(message)
    frames = places.telling(root.frames)
    is_hidden = root is not innermost and not innermost.has_cause
    # What is left of it once `raise ... from None` has had its way.
    words = f"the words {messages.without_particulars(message.partition(': ')[2])}"
    sketches += [f"the front end {template}", words]
    if root is innermost and builtin and _is_in_words(innermost, quote):
        return Fault("error", message, path[0] if path else builtin, words)
    if messages.is_accident(message):
        is_own = not function and not builtin
        visitor = _visitor(frames) if is_own and is_hidden else ""
        at_fault = function or builtin or f"{_RULE}{f' for {visitor}' * bool(visitor)}"
        if is_own and not visitor:
            return Fault("error", message, at_fault, f"the front end {template}")
        # A bare `assert` has only its own text to tell it from the next.
        detail = frames[-1].code if ": " not in message and frames and not function else ""
        return Fault(
            "error", message, at_fault, f"{at_fault} {template} {detail}", (), tuple(sketches)
        )
    ties = places.rule_at(frames[-1], message) if frames else ()
    if builtin and root is not innermost and not is_hidden:
        # A builtin's rule, whichever of Triton's functions led to it.
        raiser = frames[-1].function if frames and places.triton_module(frames[-1]) else builtin
        at_fault = path[0] if path else builtin
        return Fault("error", message, at_fault, f"{raiser} {template}", ties, tuple(sketches))
    ties += (messages.without_words(message, quote.source),)
    at_fault = function or _RULE
    return Fault("error", message, at_fault, f"the front end {template}", ties, tuple(sketches))
