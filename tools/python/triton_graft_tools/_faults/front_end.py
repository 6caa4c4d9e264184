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


@dataclasses.dataclass(frozen=True)
class _Error:
    """What is known of an error, whichever parts of its chain have come through."""

    #: The first exception raised, and the innermost one of the front end's. They may be one.
    root: Link
    innermost: Link
    quote: _Quote
    message: str
    #: Triton's `@jit` functions that it is inside, outermost first.
    path: list[str]
    builtin: str

    @property
    def function(self) -> str:
        """The innermost function of Triton's library that has a name of its own."""
        return ([name for name in self.path if "._" not in name] or self.path or [""])[-1]

    @property
    def at_fault(self) -> str:
        if self.path[:1] in ([], [self.function]):
            return self.function or self.builtin or _RULE
        return f"{self.function} (called by {self.path[0]})"

    @property
    def frames(self) -> list[Frame]:
        """The root's, less the code generator's, which Triton itself drops on most paths."""
        frames = places.telling(self.root.frames) if self.root is not self.innermost else []
        return [each for each in frames if places.triton_module(each) != _FRONT_END]

    @property
    def is_hidden(self) -> bool:
        """Whether `raise ... from None` keeps the root out of a printed traceback."""
        return self.root is not self.innermost and not self.innermost.has_cause

    def fault(self, at_fault: str, key: str, *sketches: str, ties: Sequence[str] = ()) -> Fault:
        return Fault("error", self.message, at_fault, key, tuple(ties), sketches)


def _static_assertion(error: _Error) -> Fault:
    """It is a rule of the function that makes it."""
    quote, function = error.quote, error.function
    rule = messages.without_particulars(error.message) if function and quote.reason else quote.line
    defined = re.search(r"^def (\w+)", quote.source, re.M)
    owner = error.innermost.compiling.rpartition(".")[2] or (defined[1] if defined else "a kernel")
    at_fault = error.at_fault if function else f"a static_assert of {owner}"
    message = error.message if quote.reason else f"{error.innermost.type}: {quote.line}"
    return Fault("error", message, at_fault, f"{function} {rule}")


def _accident(error: _Error, template: str) -> Fault:
    """No rule was broken: some code met a value that it did not expect."""
    frames = error.frames
    owner, at_fault = error.function or error.builtin, error.at_fault
    is_the_front_ends = error.is_hidden or error.root is error.innermost
    sketch = f"the front end {template}" * is_the_front_ends
    if not owner and (syntax := error.innermost.syntax):
        owner = at_fault = f"{_RULE} for {syntax}"
    if not owner:
        return error.fault(at_fault, f"the front end {template}")
    # A bare `assert` has only its own text to tell it from the next.
    is_bare = ": " not in error.message and not is_the_front_ends
    detail = frames[-1].code if is_bare and frames else ""
    return error.fault(at_fault, f"{owner} {template} {detail}", sketch)


def _broken_rule(error: _Error, template: str) -> Fault:
    frames = error.frames
    ties = places.rule_at(frames[-1], error.message) if frames else ()
    # Where the user's code met the rule.
    entry = error.path[0] if error.path else error.builtin or _RULE
    own = f"the front end {template}"
    words = f"the words {messages.without_particulars(error.message.partition(': ')[2])}"
    if error.root is not error.innermost and not error.is_hidden:
        is_tritons = frames and places.triton_module(frames[-1])
        raiser = frames[-1].function if is_tritons else error.builtin
        return error.fault(entry, f"{raiser} {template}", words, own, ties=ties)
    if _is_in_words(error.innermost, error.quote):
        return error.fault(entry, words, ties=ties)
    ties += (messages.without_words(error.message, error.quote.source),)
    return error.fault(error.path[0] if error.path else _RULE, own, ties=ties)


def _classify(error: _Error) -> Fault:
    quote, message = error.quote, error.message
    if "CompileTimeAssertion" in error.innermost.type:
        return _static_assertion(error)
    if error.root is error.innermost and not quote.reason:  # Only the outermost error was kept.
        callee = _callee(quote, None) or "".join(_calls(quote.code)[-1:]) or quote.code
        return Fault("error", f"{message} in {quote.line}", callee, f"a call of {callee}")
    name = messages.removed_name(message, error.builtin)
    if name.endswith(")") and not error.builtin:  # The user's own function was called.
        message, name = re.sub(r"[\w.]+\(\)", "the function", message), ""
    # Inside Triton's library, what is missing only shows that an argument was not as expected.
    if not (error.function and messages.is_accident(message)):
        if name := messages.family_of(name, message):
            return error.fault(name, name)
    template = messages.without_particulars(message)
    return (_accident if messages.is_accident(message) else _broken_rule)(error, template)


def blame(chain: Sequence[Link]) -> Fault:
    """`chain` holds an error of the front end's, and ends with the first one raised."""
    pairs = [(link, quote) for link in chain if (quote := _quote(link))]
    links, quotes = [link for link, _ in pairs], [quote for _, quote in pairs]
    root, innermost, quote = chain[-1], links[-1], quotes[-1]
    message = _reason(innermost, quote) if root is innermost else root.headline
    path, builtin = _library_path(links, quotes), _builtin(root, innermost, quote)
    fault = _classify(_Error(root, innermost, quote, message, path, builtin))
    if fault.key.startswith("a call of"):
        return fault
    # All that the outermost error tells is a name, which may be that of the user's helper.
    calls = [name for each in quotes for name in (_callee(each, None), *_calls(each.code)[-1:])]
    sketches = [f"a call of {name}" for name in dict.fromkeys([*calls, *path[:1], builtin]) if name]
    # An argument with a new meaning is an error in one kernel, and a wrong value in the next.
    sketches += map(results_changed_by, path[:1])
    return dataclasses.replace(fault, sketches=(*fault.sketches, *sketches))
