"""`graft fuzz`."""

import argparse
import collections
import itertools
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from triton_graft import GraftError, program

from .. import _cli, _compile, _installed, _status, _targets
from .._portable.trace import Record, digest
from .._runner import Environment, Runner
from . import script, searches
from .case import Case
from .searches import CPU, Bench, Finding

_VERDICTS = ("right", "compiled", "failed", "unjudged")
_MAX_SEEDS_LISTED = 100


def _target_list(text: str) -> list[Record]:
    return [CPU if each == "cpu" else _targets.parse(each)[0] for each in text.split(",")]


def _whole(text: str) -> int:
    return 0 if text == "0" else _cli.positive(text)


def _parser() -> argparse.ArgumentParser:
    parser = _cli.parser("fuzz", main)
    add = parser.add_argument
    add("--seed", type=_whole, default=0, metavar="N", help="the first kernel's seed (0)")
    add("--count", type=_cli.positive, default=1000, metavar="N", help="kernels a target (1000)")
    add(
        "--target",
        type=_target_list,
        action="extend",
        metavar="TARGET,...",
        help="such as cuda:90,hip:gfx942,cpu (the GPU at hand, or else cpu)",
    )
    add("--no-gpu", action="store_true", help="only compile, even for the GPU at hand")
    add("--with", dest="extensions", default="", metavar="NAMES", help="extensions to switch on")
    add(
        "-o",
        "--output",
        type=Path,
        default=Path("findings"),
        metavar="FOLDER",
        help="for scripts (findings)",
    )
    add("--time-limit", type=_cli.positive, metavar="SECONDS", help="start no kernel after this")
    add(
        "--reduce",
        choices=["all", "new", "none"],
        default="all",
        help="new: what no erratum names (all)",
    )
    add("--examples", type=_cli.positive, default=1, metavar="N", help="scripts for each cause (1)")
    add(
        "--reduce-limit",
        type=_cli.positive,
        default=120,
        metavar="SECONDS",
        help="for each script (120)",
    )
    add("--show", action="store_true", help="print the first kernel as a script, and try nothing")
    _cli.add_runner_options(parser, timeout=60, names_kernels=False)
    return parser


def _extensions(options: argparse.Namespace) -> list[str]:
    """Those that change kernels, from the option and from the environment."""
    variables = program.environment(*filter(None, options.extensions.split(",")))
    return [x for x in variables["GRAFT_EXTENSIONS"].split(",") if x in _installed.extensions()]


def _benches(runner: Runner, options: argparse.Namespace) -> list[Bench]:
    gpu = runner.describe()["gpu"]
    targets = list({digest(each): each for each in options.target or [gpu or CPU]}.values())
    _compile.require_targets(runner, [each for each in targets if each != CPU])
    gpu = gpu if gpu in targets and not options.no_gpu else None
    extensions = tuple(_extensions(options))
    version = digest([path.read_text() for path in sorted(Path(__file__).parent.rglob("*.py"))])

    def bench(target: Record) -> Bench:
        # BLAS would start a thread for each core, in each worker, for the model's small products.
        variables = (("OMP_NUM_THREADS", "1"),)
        preloaded = ("triton_graft_tools._fuzz.tasks", *["torch"] * (target == gpu))
        environment = Environment("", (), variables, extensions, preloaded)
        return Bench(target, target in (gpu, CPU), environment, version)

    return list(map(bench, targets))


def _in_time(seeds: Iterable[int], seconds: int | None) -> Iterator[int]:
    start = time.monotonic()
    return itertools.takewhile(lambda _: not seconds or time.monotonic() < start + seconds, seeds)


def _describe(finding: Finding) -> str:
    failure = finding.failure
    kind = "wrong result" if failure.kind == "wrong" else failure.kind
    return f"{kind}{f' in {failure.at_fault}' * bool(failure.at_fault)}: {failure.message}"


def _script(
    title: Sequence[str], bench: Bench, case: Case, runs: bool, names: Sequence[str]
) -> str:
    imports = [f"import {_installed.extensions()[name]}" for name in names]
    if bench.target == CPU:
        return script.launching(title, [*imports, "import triton_graft_cpu"], case, "cpu")
    if runs:
        return script.launching(title, imports, case, "cuda")
    return script.compiling(title, imports, case, bench.target)


def _write(finding: Finding, folder: Path, triton: str) -> Record:
    bench, case = finding.bench, Case(**finding.case)
    title = [
        f"Triton {triton}, {bench.name}: {_describe(finding)}",
        *[f"It goes away with each of: {', '.join(finding.cures)}."] * bool(finding.cures),
        f"Found by: graft fuzz --target {bench.name} --seed {finding.seed} --count 1",
    ]
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{finding.cause}_{bench.name.replace(':', '_')}_{finding.seed}.py"
    path.write_text(_script(title, bench, case, finding.failure.is_of_launch, finding.extensions))
    return {
        "script": str(path),
        "target": bench.name,
        "seed": finding.seed,
        "lines": len(case.body.splitlines()),
        "reduced": finding.is_reduced,
    }


def _report_causes(
    runner: Runner, options: argparse.Namespace, found: Sequence[Finding]
) -> list[Record]:
    groups: dict[str, list[Finding]] = {}
    for each in sorted(found, key=lambda x: (len(x.case["body"]), x.seed, x.bench.name)):
        groups.setdefault(each.cause, []).append(each)
    reductions = []
    for group in groups.values():
        is_wanted = options.reduce == "all" or (options.reduce == "new" and not group[0].errata)
        seconds = options.reduce_limit * is_wanted
        reductions += [searches.reduce(each, seconds) for each in group[: options.examples]]
    examples = collections.defaultdict(list)
    for each in runner.pursue(reductions, "reducing", len(reductions), at_once=runner.jobs):
        examples[each.cause].append(
            (each, _write(each, options.output, runner.describe()["triton"]))
        )
    causes = []
    for cause, group in groups.items():
        written = sorted(examples[cause], key=lambda each: (each[1]["lines"], each[0].seed))
        best = written[0][0]
        places = sorted((each.seed, each.bench.name) for each in group)
        causes.append(
            {
                "id": cause,
                **{name: getattr(best.failure, name) for name in ("kind", "message", "at_fault")},
                "summary": _describe(best),
                "errata": best.errata,
                "cures": list(best.cures),
                "count": len(group),
                "targets": sorted({name for _, name in places}),
                "kernels": [{"seed": x, "target": y} for x, y in places[:_MAX_SEEDS_LISTED]],
                "examples": [entry for _, entry in written],
            }
        )
    return sorted(causes, key=lambda each: (bool(each["errata"]), -each["count"], each["id"]))


def _lines(report: Record) -> Iterator[str]:
    for each in report["findings"]:
        yield f"[{each['id']}] {each['summary']}"
        known = ", ".join(each["errata"] or ()) or "by compiling in another way"
        cure = "" if each["errata"] is None else f"; errata cures it ({known})"
        yield f"  {_cli.count(each['count'], 'kernel')} for {', '.join(each['targets'])}{cure}"
        yield from [f"  it goes away with each of: {', '.join(each['cures'])}"] * bool(
            each["cures"]
        )
        yield from (f"  {x['script']} ({_cli.count(x['lines'], 'line')})" for x in each["examples"])
    for each in report["unjudged"]:
        yield f"cannot judge seed {each['seed']} for {each['target']}: {each['reason']}"
    for name, counts in report["targets"].items():
        passed = (
            f"{counts['right']} right"
            if counts["ran"]
            else f"{counts['compiled']} compiled but not run"
        )
        rest = f"{counts['failed']} failed, {counts['unjudged']} not judged"
        yield f"{name}: {_cli.count(counts['kernels'], 'kernel')}, {passed}, {rest}"
    if report["errata"]:
        yield f"known faults found again: {', '.join(report['errata'])}"
    yield _cli.count(len(report["findings"]), "cause")


def _campaign(runner: Runner, options: argparse.Namespace, benches: Sequence[Bench]) -> Record:
    seeds = range(options.seed, options.seed + options.count)
    chosen = (
        x for x in _in_time(seeds, options.time_limit) if _cli.in_shard(str(x), options.shard)
    )
    examinations = (searches.examine(bench, seed) for seed in chosen for bench in benches)
    counts = {x.name: {"ran": x.runs, "kernels": 0, **dict.fromkeys(_VERDICTS, 0)} for x in benches}
    found, unjudged = [], []
    total = options.count * len(benches) * (options.shard[1] == 1)
    for bench, seed, result, finding in runner.pursue(examinations, "fuzzing", total):
        counts[bench.name]["kernels"] += 1
        counts[bench.name]["failed" if finding else result["verdict"]] += 1
        if finding:
            found.append(finding)
        elif result["verdict"] == "unjudged":
            unjudged.append({"seed": seed, "target": bench.name, "reason": result["message"]})
    return {
        "triton": runner.describe()["triton"],
        "extensions": list(benches[0].environment.extensions),
        "targets": counts,
        "findings": _report_causes(runner, options, found),
        "errata": sorted({x.errata[0] for x in found if x.errata and len(x.errata) == 1}),
        "unjudged": sorted(unjudged, key=lambda each: (each["seed"], each["target"])),
    }


def _show(bench: Bench, seed: int) -> None:
    from . import edits, generator, tasks

    case = generator.generate(seed, tasks.abilities(**bench.target))[0]
    title = [f"The kernel of seed {seed} for {bench.name}."]
    case = edits.without_unused_arguments(case)
    print(_script(title, bench, case, True, bench.environment.extensions), end="")


@_cli.command
def main(argv: list[str]) -> int:
    """Generate kernels with exact results, to find Triton's crashes and miscompiles."""
    options = _parser().parse_args(argv)
    nearest = next(x for x in (options.output, *options.output.absolute().parents) if x.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise GraftError(f"{nearest} is not a folder to write in; name another with --output")
    identity = options.seed, options.target, options.extensions, options.no_gpu, options.show
    with Runner(options, "fuzz", *identity) as runner:
        benches = _benches(runner, options)
        if options.show:
            _show(benches[0], options.seed)
            return _status.CLEAN
        report = _campaign(runner, options, benches)
    unjudged = len(report["unjudged"])
    judged = sum(each["kernels"] for each in report["targets"].values()) - unjudged
    status = _status.decide(options, len(report["findings"]), judged, unjudged)
    return _status.finish("fuzz", options, report, _lines(report), status)
