"""Reduces a failure to its cause: the function, rule, name or pass of Triton's that is at fault."""

import re
from collections.abc import Sequence

from .._portable.trace import Record
from . import compiler, front_end, messages, places, tracebacks, wrappers
from .fault import Fault
from .tracebacks import Frame, Link

__all__ = ["Fault"]

#: What Triton raises when the front end has made IR that is not valid.
_UNVERIFIED = "error encountered during parsing"
_COMPILER_FAILURE = re.compile(f"PassManager::run failed|ptxas|PTXAS|{_UNVERIFIED}")
_WRONG_VALUES = re.compile(r"not (close|equal)|Not equal to|Mismatched elements")


def kernel_name(kernel: str) -> str:
    """From FILE::NAME."""
    return kernel.rpartition("::")[2].replace(".<locals>", "")


def _failed_check(root: Link, frames: Sequence[Frame], subject: str) -> Fault | None:
    """A test's verdict says nothing of its cause, and nor does the helper that gave it."""
    is_verdict = root.type in ("AssertionError", "Failed") or _WRONG_VALUES.search(root.headline)
    if not is_verdict or (
        frames and not (places.is_test(frames[-1]) or places.is_checker(frames[-1]))
    ):
        return None
    tests = [each for each in frames if each.function.startswith("test")]
    own = [each for each in frames if not places.is_checker(each)]
    place = places.label((tests or own[::-1])[0]) if tests or own else subject
    key = f"{root.type} {place} {subject.partition('::')[0] if tests else subject}"
    return Fault("error", root.headline, place, key, is_explained=False, is_check=True)


def _host_error(root: Link, subject: str) -> Fault:
    message, frames = root.headline, places.telling(root.frames)
    is_tritons = bool(frames and places.triton_module(frames[-1]))
    if not (is_tritons and "testing" not in frames[-1].file):
        if check := _failed_check(root, frames, subject):
            return check
    if name := messages.family_of(messages.removed_name(message), message):
        return Fault("error", message, name, name)
    if found := re.search(r": in (\w+), program .*?: (.*)", message):  # From the CPU back end.
        key = f"{found[1]} {root.type}"
        return Fault("error", message, f"the kernel {found[1]}", key, is_explained=False)
    if root.type == "NameError" or (re.fullmatch(r"KeyError: '\w+'", message) and not is_tritons):
        return Fault("error", message, message.partition(": ")[2], message)
    place = places.label(frames[-1]) if frames else subject
    anonymous = re.sub(rf"\b{re.escape(subject)}\b", "_", message) if subject else message
    template = messages.without_particulars(anonymous)
    at_fault = places.full_label(frames[-1]) if frames else subject
    if messages.is_accident(message):
        key = f"{template if is_tritons else root.type} {place}"
        return Fault("error", message, at_fault, key, is_explained=is_tritons)
    ties = places.rule_at(frames[-1], message) if is_tritons else ()
    key = f"{template} {place}" if is_tritons else template
    return Fault("error", message, at_fault, key, ties, (template,), is_explained=is_tritons)


def _raised(chain: Sequence[Link], log: str, subject: str) -> Fault:
    chain = wrappers.unwrap(chain, log)
    if any(map(front_end.is_from, chain)):
        return front_end.blame(chain)
    said = "\n".join(link.message for link in chain)
    if chain[-1].type != "AssertionError" and _COMPILER_FAILURE.search(said):
        stack = " ".join(frame.function for link in chain for frame in link.frames)
        stage = "the verifier" if _UNVERIFIED in said else compiler.stage_of(stack)
        if fault := compiler.blame(f"{log}\n{said}", stage, has_died=False):
            return fault
        # The pass is named only on standard error, which a report may not have kept.
        if stage and "ptxas" not in said.lower():
            return Fault("crash", chain[-1].headline, stage, stage)
    return _host_error(chain[-1], subject)


def _ended(status: str, ending: str, log: str, subject: str, kernel: str) -> Fault:
    """A process that died or hung. `kernel` is the one that it launched last, if that is known."""
    stack = tracebacks.stack_dump(log)
    names = " ".join(frame.function for frame in stack)
    frames = places.telling(stack)
    is_compiling = any(places.triton_module(x).startswith("triton.compiler") for x in frames)
    is_compiling = is_compiling and bool(re.search(r"\b(compile|make_\w+)\b", names))
    place = key = places.label(frames[-1]) if frames else subject
    if kernel and "_launch" in names.split() and not is_compiling:
        place, key = f"the kernel {kernel_name(kernel)}", kernel
    if status == "hang":
        if stage := compiler.stage_of(names):
            place = key = stage
        return Fault("hang", "did not finish in time", place * bool(frames), f"hang {key}")
    plain = Fault("crash", f"the process ended with {ending}", place, f"{ending} {key}")
    return compiler.blame(log, compiler.stage_of(names), has_died=True) or plain


def classify(status: str, text: str, log: str = "", subject: str = "") -> Fault:
    """`text` is a traceback, or how the process ended. `subject` names the kernel or test."""
    return of_result({"status": status, "text": text, "log": log}, subject)


def all_of(result: Record, subject: str = "") -> list[Fault]:
    """More than one, for a group of exceptions."""
    status, text, log = result["status"], result["text"], result.get("log", "")
    if status in ("crash", "hang"):
        return [_ended(status, text, log, subject, result.get("last_launch", ""))]
    chains = list(map(tracebacks.from_records, result.get("chains", ())))
    faults = [_raised(chain, log, subject) for chain in chains or [tracebacks.parse(text)]]
    if kernel := result.get("last_launch"):  # A GPU reports a fault at some later call.
        message = faults[0].message
        return [Fault("crash", message, f"the kernel {kernel_name(kernel)}", f"fault {kernel}")]
    return faults


def of_result(result: Record, subject: str = "") -> Fault:
    return all_of(result, subject)[0]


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
    message = wrappers.unwrap(tracebacks.parse(result["text"]))[-1].headline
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
