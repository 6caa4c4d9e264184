"""Counts how much of some libraries' inline assembly the CPU back end can compile.

    python ptx_survey.py vllm/ mamba/ flash-linear-attention/ ao/

It finds each call of `inline_asm_elementwise`, and compiles its text with integers that fit its
constraints. To get a text that a module computes, it runs that module's plain assignments and
functions, but not its imports.
"""

import argparse
import ast
import collections
import contextlib
import re
import subprocess
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import triton_graft_cpu

TOOL = Path(triton_graft_cpu.__file__).parent / "bin" / "graft-cpu"
WIDTHS = {"b": 1, "c": 16, "h": 16, "l": 64, "d": 64}
UNKNOWN = "its text is not known before the kernel is compiled"


def module_constants(module: ast.Module) -> dict[str, Any]:
    language = types.SimpleNamespace(constexpr=lambda value: value)
    names: dict[str, Any] = {"tl": language, "gl": language}
    for node in module.body:
        is_plain_function = isinstance(node, ast.FunctionDef) and not node.decorator_list
        if is_plain_function or isinstance(node, (ast.Assign, ast.AnnAssign)):
            with contextlib.suppress(Exception):
                exec(compile(ast.Module([node], []), "<survey>", "exec"), names)
    return names


def texts_of(node: ast.expr, module: ast.Module, names: dict[str, Any]) -> list[str]:
    """The strings that `node` may be. A kernel's own variable may have several."""
    with contextlib.suppress(Exception):
        value = eval(compile(ast.Expression(node), "<survey>", "eval"), names)
        return [value] if isinstance(value, str) else []
    return [
        text
        for each in ast.walk(module)
        if isinstance(each, ast.AnnAssign) and ast.unparse(each.target) == ast.unparse(node)
        if each.value and not isinstance(each.value, ast.Name)
        for text in texts_of(each.value, module, names)
    ]


def refusal(text: str, constraints: str) -> str:
    """Why the back end refuses the text, or nothing."""
    letters = [each.strip() for each in constraints.split(",") if "~" not in each]
    results, operands = (
        [f"i{WIDTHS.get(each[-1], 32)}" for each in letters if ("=" in each) == is_result]
        for is_result in (True, False)
    )
    parameters = [f"%in{n}: {kind}" for n, kind in enumerate(operands)]
    parameters += [f"%out{n}: !tt.ptr<{kind}>" for n, kind in enumerate(results)]
    values = ", ".join(f"%in{n}" for n in range(len(operands)))
    quoted, quoted_constraints = (
        '"' + "".join(f"\\{byte:02x}" for byte in each.encode()) + '"'
        for each in (text, constraints)
    )
    kernel = [
        f"tt.func public @kernel({', '.join(parameters)}) {{",
        f"%r:{len(results)} = tt.elementwise_inline_asm {quoted}",
        f"{{constraints = {quoted_constraints}, packed_element = 1 : i32, pure = false}}",
        f"{values} : {', '.join(operands)}" if operands else "",
        f"-> {', '.join(results)}",
        *(f"tt.store %out{n}, %r#{n} : !tt.ptr<{kind}>" for n, kind in enumerate(results)),
        "tt.return }",
    ]
    run = subprocess.run(
        [TOOL, "--print=asm"], input="\n".join(kernel), capture_output=True, text=True
    )
    reason = re.sub(r".*the CPU back end ", "", run.stderr.partition("\n")[0])
    return (reason or "the tool failed") if run.returncode else ""


def survey(folder: Path) -> Iterator[tuple[str, str]]:
    """The place of each call, and why it is refused."""
    for path in sorted(folder.rglob("*.py")):
        source = path.read_text(errors="replace")
        if "inline_asm_elementwise" not in source:
            continue
        module = ast.parse(source)
        names = module_constants(module)
        for call in ast.walk(module):
            if isinstance(call, ast.Call) and ast.unparse(call.func).endswith("asm_elementwise"):
                given = dict(zip(("asm", "constraints"), call.args, strict=False))
                # PyTorch's operator of this name calls the text `asm_str`.
                given |= {str(k.arg).removesuffix("_str"): k.value for k in call.keywords}
                texts, constraints = (
                    texts_of(given[name], module, names) for name in ("asm", "constraints")
                )
                reasons = [refusal(text, each) for text in texts for each in constraints[:1]]
                yield f"{path}:{call.lineno}", max(reasons, default=UNKNOWN)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--places", action="store_true", help="list each call that is refused")
    arguments = parser.parse_args()
    for folder in arguments.folders:
        calls = list(survey(folder))
        reasons = collections.Counter(reason for _, reason in calls)
        compiled = reasons.pop("", 0)
        for_amd = sum(count for reason, count in reasons.items() if "AMD" in reason)
        print(f"{folder}: {compiled} of {len(calls)} calls compile; {for_amd} are for AMD")
        for reason, count in reasons.most_common():
            print(f"{count:6}  {reason}")
            for place in (place for place, each in calls if each == reason and arguments.places):
                print(f"          {place}")


if __name__ == "__main__":
    main()
