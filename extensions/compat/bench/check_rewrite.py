"""Rewrites the block pointers in a copy of a folder, and compares each kernel with its original.

Both versions run on the CPU back end, with the same made-up arguments, and must leave the same
bits in memory. The original has compat, and the rewritten one does not. With --ptx, both are
compiled for cuda:90 instead, and their accesses to memory are compared.

The folder's code is run. A statement that fails, for want of a package or a GPU, is passed over.
"""

import argparse
import ast
import contextlib
import hashlib
import json
import multiprocessing
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler.code_generator import CodeGenerator

TRIALS = 12
SECONDS_PER_TRIAL = 60
TIMEOUT = "took too long"
ELEMENTS = 1 << 19
_INDICES = re.compile("seqlen|seq_len|indices|offsets|idx|ids|counts|table|levels|llut", re.I)
_ACCESS = re.compile(r"\b(?:ld\.global|st\.global|cp\.async\.c[ag])\S*[^;]*")
Arguments = dict[str, Any]
# A kernel and its helpers, which mostly keep its names for their parameters.
Functions = list[ast.FunctionDef]
# The function that holds a call, with the line and the column in it.
Place = tuple[str, int, int]


@triton.jit
def nothing():
    pass


def called(node: ast.AST) -> str:
    return ast.unparse(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else ""


def jit_decorators(function: ast.FunctionDef) -> list[ast.expr]:
    return [it for it in function.decorator_list if "triton.jit" in ast.unparse(it)]


def definitions(path: Path) -> dict[str, Any]:
    """A file's globals, with each kernel stripped of its autotuner and its heuristics."""
    found: dict[str, Any] = {"__name__": path.stem, "__file__": str(path)}
    for statement in ast.parse(path.read_bytes()).body:
        if isinstance(statement, ast.FunctionDef):
            statement.decorator_list = jit_decorators(statement)
        if isinstance(statement, ast.FunctionDef | ast.Import | ast.ImportFrom | ast.Assign):
            with contextlib.suppress(Exception):
                exec(compile(ast.Module([statement], []), path, "exec"), found)
    return found


def roles(functions: Functions) -> tuple[set[str], set[str]]:
    """The names that seem to be pointers, and those that seem to be flags."""

    def first(node: ast.AST) -> str:
        if isinstance(node, ast.BinOp | ast.IfExp):
            return first(node.left if isinstance(node, ast.BinOp) else node.body)
        return getattr(node, "id", "")

    pointers, flags, nodes = set(), set(), [it for each in functions for it in ast.walk(each)]
    for node in nodes:
        if isinstance(node, ast.Call) and re.match("load|store|atomic|make_", called(node)):
            pointers.update(map(first, (node.args or [it.value for it in node.keywords])[:1]))
        elif isinstance(node, ast.Attribute) and node.attr in ("dtype", "type"):
            pointers.add(first(node.value))
        elif isinstance(node, ast.If | ast.IfExp):
            tests = getattr(node.test, "values", [node.test])
            flags.update(getattr(getattr(it, "operand", it), "id", "") for it in tests)
    for node in nodes * 3:
        if isinstance(node, ast.Assign) and first(node.targets[0]) in pointers:
            pointers.add(first(node.value))
        elif isinstance(node, ast.AugAssign) and first(node.target) not in flags:
            pointers.add(first(node.target))
    return pointers, flags


def guess(functions: Functions, trial: int, for_gpu: bool) -> Arguments:
    """A type stands for a tensor. Early trials have sizes that end inside a block."""
    pick, (pointers, flags) = random.Random(trial).choice, roles(functions)
    block = 64 if for_gpu else 16
    arguments: Arguments = {}
    for parameter in functions[0].args.args:
        name, is_constant = parameter.arg, "constexpr" in ast.unparse(parameter)
        if name in flags and (is_constant or name not in pointers):
            arguments[name] = [True, False, pick([True, False])][min(trial, 2)]
        elif name in pointers and not is_constant:
            arguments[name] = "*i32" if _INDICES.search(name) else "*fp16" if for_gpu else "*fp32"
        elif "PRECISION" in name:
            arguments[name] = "ieee"
        elif re.search("scale|eps", name, re.I):
            arguments[name] = 0.25
        elif is_constant and re.fullmatch("B[A-Z]{1,2}|.*(BLOCK|TILE).*", name):
            arguments[name] = 64 if name == "BT" and trial % 3 == 2 else block
        elif re.fullmatch("[BGHS]|H[A-Z]|N[A-Z]|.*(GROUP|SPLIT).*", name):
            arguments[name] = 2
        elif "stride" in name:
            arguments[name] = 1 if name[-1] in "dk1" else 128
        elif is_constant:
            arguments[name] = 2 * block if for_gpu else [24, block][trial // 2 % 2]
        else:
            arguments[name] = 1024 if for_gpu else 75
    return arguments


def run(kernel: Any, arguments: Arguments) -> str | None:
    """A digest of all memory afterwards, or None if nothing was written."""
    numbers, memory = np.random.default_rng(0), {}
    for name, kind in arguments.items():
        if kind == "*fp32":
            memory[name] = (numbers.random(ELEMENTS, np.float32) - 0.5) / 4
        elif kind == "*i32" and "seq" in name:
            memory[name] = np.arange(ELEMENTS, dtype=np.int32) % 64 * 37
        elif kind == "*i32":
            memory[name] = numbers.integers(0, 2, ELEMENTS, np.int32)

    def digest() -> str:
        return hashlib.sha1(b"".join(it.tobytes() for it in memory.values())).hexdigest()

    before = digest()
    kernel[(3, 3, 3)](**arguments | {name: it[ELEMENTS // 8 :] for name, it in memory.items()})
    return after if (after := digest()) != before else None


def accesses(kernel: Any, arguments: Arguments) -> dict[str, int]:
    """How many loads, stores and asynchronous copies there are of each width, and the resources."""
    types = {bool: "i1", int: "i32", float: "fp32"}
    signature, constants, aligned = {}, {}, {}
    for index, parameter in enumerate(kernel.params):
        value = arguments[parameter.name]
        if parameter.is_constexpr or value == 1:
            signature[parameter.name], constants[parameter.name] = "constexpr", value
            continue
        signature[parameter.name] = types.get(type(value), value)
        if isinstance(value, str) or value % 16 == 0 and not parameter.do_not_specialize:
            aligned[index,] = [["tt.divisibility", 16]]
    source = triton.compiler.ASTSource(kernel, signature, constants, aligned)
    compiled = triton.compile(source, GPUTarget("cuda", 90, 32))
    counts = Counter({"shared": compiled.metadata.shared})
    for text in _ACCESS.findall(compiled.asm["ptx"]):
        counts[re.sub(r"\.L[12]::\w+", "", text.split()[0])] += 1
    with tempfile.NamedTemporaryFile() as cubin:
        Path(cubin.name).write_bytes(compiled.asm["cubin"])
        usage = subprocess.check_output(
            [triton.knobs.nvidia.cuobjdump.path, "-res-usage", cubin.name]
        )
    resources = re.findall(r"(REG|STACK):(\d+)", usage.decode())
    return {**counts, **{name: int(it) for name, it in resources}}


def apart(measure: Callable[..., Any], *arguments: Any) -> tuple[Any, list[Place]]:
    """Runs a trial in a child, which wrong guesses may crash. Also gives the makes it compiled."""

    def child() -> None:
        lines, visit = [], CodeGenerator.visit_Call

        def record(self: Any, node: ast.Call) -> Any:
            if called(node) == "make_block_ptr":
                lines.append((self.jit_fn.__name__, node.lineno, node.col_offset))
            return visit(self, node)

        CodeGenerator.visit_Call = record
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        writer.send((measure(*arguments), lines))

    reader, writer = multiprocessing.Pipe(False)
    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    writer.close()
    try:
        return reader.recv() if reader.poll(SECONDS_PER_TRIAL) else (TIMEOUT, [])
    except EOFError:
        return None, []
    finally:
        process.kill()
        process.join()


def kernels(folder: Path) -> Iterator[tuple[Path, Functions, set[object]]]:
    """Those that make block pointers, or whose helpers do. A helper is run through its callers."""
    for path in sorted(folder.rglob("*.py")):
        if b"make_block_ptr" not in (text := path.read_bytes()):
            continue
        body = ast.parse(text).body
        functions = {it.name: it for it in body if isinstance(it, ast.FunctionDef)}
        calls = {
            name: [it for it in ast.walk(each) if called(it)] for name, each in functions.items()
        }
        jitted = [name for name, it in functions.items() if jit_decorators(it)]
        helpers = {called(it) for name in jitted for it in calls[name]}
        for name in (it for it in jitted if it not in helpers):
            reached, makes = [name], set[object]()
            for each in reached:
                reached += {called(it) for it in calls[each]}.intersection(jitted).difference(
                    reached
                )
                count = sum(called(it) == "make_block_ptr" for it in calls[each])
                makes.update((path, each, it) for it in range(count))
            if makes:
                yield path.relative_to(folder), [functions[it] for it in reached], makes


def prepare(folder: Path, with_compat: bool) -> Callable[[Path, str], Any]:
    """Gives a way to get a kernel by its file and its name."""
    warnings.simplefilter("ignore")
    sys.path.insert(0, str(folder))
    import triton_graft_cpu  # noqa: F401

    if with_compat:
        import triton_graft_compat  # noqa: F401
    nothing[(1,)]()  # A first launch is slow, and each child would have one.
    loaded: dict[Path, dict[str, Any]] = {}

    def get(path: Path, name: str) -> Any:
        if path not in loaded:
            loaded[path] = definitions(folder / path)
        return loaded[path].get(name)

    return get


def serve(folder: Path, measure: Callable[..., Any], connection: Any) -> None:
    """Runs the rewritten kernels, in a process that has never seen compat or the originals."""
    get = prepare(folder, with_compat=False)
    for path, name, arguments in iter(connection.recv, None):
        connection.send(apart(measure, get(path, name), arguments)[0])


def compare(options: argparse.Namespace, connection: Any, measure: Callable[..., Any]) -> int:
    get, totals = prepare(options.folder, with_compat=True), Counter[str]()
    registers, pointers, compiled = [], set(), set()
    for path, functions, makes in list(kernels(options.folder))[:: options.every]:
        name, verdict, seen = functions[0].name, "did not run", set[Place]()
        for trial in range(TRIALS):
            arguments = guess(functions, trial, options.ptx)
            old, places = apart(measure, get(path, name), arguments)
            if old == TIMEOUT:
                break
            if old is None or seen.issuperset(places):
                continue
            connection.send((path, name, arguments))
            if isinstance(new := connection.recv(), dict):
                registers.append(new.pop("REG") / old.pop("REG"))
            verdict = "agree" if new == old and verdict != "differ" else "differ"
            if new != old:
                print(f"{path}: {name}, trial {trial}: {old} became {new}", flush=True)
            seen.update(places)
            if options.ptx or len(seen) == len(makes):
                break
        if not seen:
            print(f"{path}: {name} did not run on any guess", flush=True)
        totals[verdict] += 1
        pointers |= makes
        compiled |= {(path, it) for it in seen}
    print(", ".join(f"{totals[it]} kernels {it}" for it in ("agree", "differ", "did not run")))
    print(f"The runs compiled {len(compiled)} of their {len(pointers)} block pointers")
    if registers:
        mean, least, most = statistics.geometric_mean(registers), min(registers), max(registers)
        print(f"Registers, new over old: {mean:.2f} on average, from {least:.2f} to {most:.2f}")
    return int(bool(totals["differ"] or not totals["agree"]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="one that could be on sys.path")
    parser.add_argument("--ptx", action="store_true")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth kernel")
    options = parser.parse_args()
    if not options.folder.is_dir():
        parser.error(f"{options.folder} is not a folder")
    options.folder = options.folder.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        # One thread, since made-up sizes let programs race. No cache, to see each compilation.
        os.environ.update(OMP_NUM_THREADS="1", TRITON_CACHE_DIR=f"{scratch}/cache")
        copy = Path(shutil.copytree(options.folder, f"{scratch}/copy"))
        command = [sys.executable, "-m", "triton_graft", "compat", "--fix", "--json", copy]
        report = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)
        fixed, left = (
            sum(it["api"] == "tl.make_block_ptr" for it in report[key])
            for key in ("fixed", "findings")
        )
        print(f"{fixed} of {fixed + left} block pointers were rewritten", flush=True)
        measure, (ours, theirs) = accesses if options.ptx else run, multiprocessing.Pipe()
        server = multiprocessing.Process(target=serve, args=(copy, measure, theirs))
        server.start()
        theirs.close()
        try:
            return compare(options, ours, measure)
        finally:
            ours.send(None)
            server.join()


if __name__ == "__main__":
    sys.exit(main())
