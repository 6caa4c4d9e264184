"""Reduces a traceback and a compiler's output to the cause of a failure."""

import dataclasses
import re
from pathlib import PurePath

from ._portable.trace import Record, digest

#: APIs that came and went together, and so are one cause.
_FAMILIES = {
    "the experimental descriptor API": (
        r"experimental_\w*descriptor|nv_tma_desc|experimental_\w*tensormap|fill_[12]d_tma_desc"
    ),
    "the launch hooks of CompiledKernel": r"CompiledKernel.*launch_(enter|exit)_hook",
    "the hooks of JITFunction": r"JITFunction.*(cache|compiled)_hook",
    "block pointers": r"[Bb]lock pointers have|make_block_ptr|language\.advance|boundary_check",
    "the _builder argument of builtins": r"\b_(builder|semantic)\b",
    "the default cache folders": r"default_(cache|dump|override)_dir",
    "the warp specialisation options": r"num_consumer_groups|num_buffers_warp_spec",
}
#: Messages in which the name is the point, and how to spell the API from it.
_API_MESSAGES = {
    r"module '([\w.]+)' has no attribute '(\w+)'": r"\1.\2",
    r"type object '(\w+)' has no attribute '(\w+)'": r"\1.\2",
    r"'(?!NoneType)(\w+)' object has no attribute '(\w+)'": r"\1.\2",
    r"cannot import name '(\w+)' from '([\w.]+)'": r"\2.\1",
    r"No module named '([\w.]+)'": r"\1",
    r"unexpected keyword argument '(_semantic|_builder)'": r"\1",
    r"([\w.]+)\(\) got an unexpected keyword argument '(\w+)'": r"\1(\2=)",
    r"([\w.]+)\(\) (?:missing \d+ required|takes (?:from )?\d+ )": r"\1()",
    r"Keyword argument (\w+) was specified but unrecognised": r"the launch option \1",
}
#: Messages that say nothing of the cause, so that where they were raised must.
_GENERIC = re.compile(
    r"^\w+(: ?)?$|^(AssertionError: )?assert |not (close|equal)|Not equal to|Mismatched elements"
    r"|'NoneType'|^(Key|Index|ZeroDivision|Recursion)Error|not supported between|^Failed: DID NOT"
    r"|PassManager::run failed|has no attribute|non-zero exit status|CUDA error|Triton Error"
)
_FRAME = re.compile(
    r'File "([^"\n]+)", line \d+,? in ([\w<>]+)|^([^\s:]+\.py):\d+: (?:in ([\w<>]+))?', re.MULTILINE
)
_TESTING_HELPER = re.compile(r"/(testing|_pytest|pluggy|unittest|triton_graft\w*)/|contextlib")
_EXCEPTION = re.compile(r"^(?:\w+\.)*([A-Z]\w*)(?:: ?(.*))?$|^(assert .*)", re.MULTILINE)
_COMPILER_MESSAGES = (
    r"(?<!note): error: (?!Failures have been)(.+)",
    r"(\w+\.(?:cpp|h|inc)):\d+: .*(Assertion [`'].*' failed)",
    r"LLVM ERROR: (.+)",
    r"(UNREACHABLE executed) at \S*?(\w+\.(?:cpp|h))",
    r"ptxas\S* .*?(?:error|fatal) *: (?!Ptx assembly aborted)(.+)",
)
_MAX_TEXT, _MAX_LINE = 200_000, 2000


@dataclasses.dataclass(frozen=True)
class Fault:
    """`kind` is error, crash or hang. Faults with one `key` have one cause."""

    kind: str
    message: str
    at_fault: str
    key: str

    @property
    def id(self) -> str:
        return digest(self.key)[:8]

    def describe(self) -> Record:
        return {"kind": self.kind, "message": self.message, "at_fault": self.at_fault}


def _without_particulars(message: str) -> str:
    """Drops names, shapes, paths and addresses. The names of ops and PTX modifiers stay."""
    ops = re.findall(r"'[a-z_]+\.[\w.]+' op|'\.[\w:]+'", message)
    for pattern in (
        r"""(?<!\w)('[^']*'|"[^"]*"|`[^`']*[`'])""",
        r"\S*/\S*",
        r"<.*>",
        r"(?<=variable )\w+|(?<=kernel )\w+|(?<=function )\w+",
        r"\b\w*[\d_]\w*\b",
        r"[\[(][-+_,.x\s\[\]()]*[\])]",
        r"[-+]?_([-+_,.x\s]*_)?",
    ):
        message = re.sub(pattern, "_", message)
    return " ".join([*ops, message])


def _clip(text: str) -> str:
    if len(text) > _MAX_TEXT:
        text = text[: _MAX_TEXT // 2] + "\n" + text[-_MAX_TEXT // 2 :]
    return "\n".join(line[:_MAX_LINE] for line in text.splitlines())


def _root_cause(text: str) -> str:
    """The part of a chain of tracebacks that began it."""
    text = text.rpartition("During handling of the above exception")[2]
    return text.partition("The above exception was the direct cause")[0]


def _exception_line(text: str) -> str:
    # pytest marks the exception's lines, and shows source around them.
    if marked := re.findall(r"^E {3,}(.*)", text, re.MULTILINE):
        text = "\n".join(marked)
    elif "Traceback (most recent" in text:
        text = text[text.rindex("Traceback (most recent") :]
    found = _EXCEPTION.search(text)
    if not found:
        return text.strip().rpartition("\n")[2]
    rest = text[found.end() :]
    if re.search(r"\bat \d+:\d+:", found[0]):
        # Triton's front end quotes the kernel, points at it, and only then gives the reason.
        reason = re.split(r"^\s*\^+\s*$", rest, flags=re.MULTILINE)[-1].strip().partition("\n")[0]
        wrapped = re.fullmatch(r"""(\w+)\((['"]?)(.*)\2\)""", reason)
        return f"{wrapped[1]}: {wrapped[3]}".replace("\\'", "'") if wrapped else reason or found[1]
    if found[3]:
        return f"AssertionError: {found[3]}"
    detail = found[2] or rest.strip().partition("\n")[0] * (found[2] is not None)
    return f"{found[1]}: {detail}" if detail else found[1]


def _frames(text: str) -> list[tuple[str, str]]:
    """Outermost first."""
    frames = [(each[0] or each[2], each[1] or each[3]) for each in _FRAME.findall(text)]
    return frames[::-1] if "most recent call first" in text else frames


def _place(text: str) -> str:
    for file, function in reversed(_frames(text)):
        if not _TESTING_HELPER.search(file):
            return PurePath(file).name + (f":{function}" if function else "")
    return ""


def _compiler_fault(text: str, stack: str) -> Fault | None:
    found = [match for pattern in _COMPILER_MESSAGES if (match := re.search(pattern, text))]
    passes = re.search(r"Pipeline failed while executing \[(.*?)\]:", text)
    stage = re.findall(r"make_(ttir|ttgir|llir|ptx|cubin|amdgcn|hsaco)\b", stack)
    if not passes and not (stage and (found or "Fatal Python error" in stack)):
        return None
    if passes:
        at_fault = re.findall(r"`([^`]+)`", passes[1])[-1:] or [passes[1]]
    else:
        at_fault = ["ptxas" if stage[-1] == "cubin" else f"the {stage[-1]} stage"]
    first = min(found, key=lambda match: match.start(), default=None)
    message = ": ".join(first.groups()) if first else "the compiler crashed, with no message"
    detail = message if "Assertion" in message else _without_particulars(message)
    return Fault("crash", message, at_fault[0], f"{at_fault[0]} {detail}")


def classify(status: str, text: str, log: str = "", subject: str = "") -> Fault:
    """`text` is a traceback, or how the process ended. `subject` names the kernel or test."""
    text, log = _clip(text), _clip(log)
    if status == "hang":
        return Fault("hang", "did not finish in time", "", f"hang {subject}")
    if status == "crash":
        place = _place(log) or subject
        plain = Fault("crash", f"the process ended with {text}", place, f"{text} {place}")
        return _compiler_fault(log, log) or plain
    root = _root_cause(text)
    message = _exception_line(root)
    if re.search("PassManager::run failed|ptxas|PTXAS", text):
        if fault := _compiler_fault(f"{log}\n{text}", text):
            return fault
    spellings = _API_MESSAGES.items()
    api = next((m.expand(how) for p, how in spellings if (m := re.search(p, message))), "")
    is_plain = message.startswith("AssertionError")
    for family, pattern in () if is_plain else _FAMILIES.items():
        if re.search(pattern, api or message):
            api = family
            break
    if api:
        return Fault("error", message, api, api)
    place = _place(root)
    if _GENERIC.search(message):
        place = place if ":" in place else f"{place}:{subject}".strip(":")
        return Fault("error", message, place, f"{message.partition(':')[0]} {place}")
    anonymous = re.sub(rf"\b{re.escape(subject)}\b", "_", message) if subject else message
    return Fault("error", message, place, _without_particulars(anonymous))


def of_result(result: Record, subject: str = "") -> Fault:
    return classify(result["status"], result["text"], result.get("log", ""), subject)


def is_inconclusive(result: Record) -> bool:
    """Whether a failure may be the machine's doing: too little time, or too little memory."""
    return result.get("status") == "hang" or result.get("text") == "SIGKILL"


def original_line(kernel: Record, number: int) -> Record:
    """Where a line of a kernel's module is in the recorded program."""
    for start, file, line in sorted(kernel["lines"], reverse=True):
        if start <= number:
            return {"file": file, "line": line + number - start}
    return {}


def of_device(result: Record) -> Record | None:
    """The `kind` and `message`, if a task failed because of the launch that it had on the GPU."""
    if not result.get("on_device"):
        return None
    if result["status"] == "hang":
        return {"kind": "hang", "message": "it does not finish on the GPU within --timeout"}
    if result["status"] == "crash":
        return {"kind": "crash", "message": f"the launch ends its process with {result['text']}"}
    message = _exception_line(_root_cause(_clip(result["text"])))
    # Neither another program's appetite nor a mistake in the arguments is the kernel's doing.
    if re.search("CUDA|HIP", message) and "out of memory" not in message:
        return {"kind": "fault", "message": f"it faults the GPU: {message}"}
    return None


def source_line(result: Record, kernel: Record) -> Record:
    """The file and line, in the recorded program, that a failure points at."""
    text = result.get("log", "")
    if found := re.search(rf"{re.escape(kernel['source'])}\.py:(\d+):\d+: error", text):
        return original_line(kernel, int(found[1]))
    # The last of the front end's nested errors is the kernel's own.
    if offsets := re.findall(r"Error: at (\d+):\d+:", result["text"]):
        return {"file": kernel["file"], "line": kernel["line"] + int(offsets[-1]) - 1}
    return {}
