"""Every difference between two releases has a verdict, and each verdict is true."""

import itertools
import json
import os
import pkgutil
import subprocess
import sys
from pathlib import Path

import pytest
import triton

from triton_graft_compat import _catalog, _releases

FOLDER = Path(__file__).parents[1] / "releases"
sys.path.insert(0, str(FOLDER))
import differences  # noqa: E402
import probing  # noqa: E402
import record  # noqa: E402
import verdicts  # noqa: E402

SURVEYS = record.read()
INSTALLED = ".".join(triton.__version__.split(".")[:2])
FOUND = {
    (old, new): differences.between(SURVEYS[old], SURVEYS[new])
    for old, new in itertools.pairwise(SURVEYS)
}
SO_FAR = [pair for pair in FOUND if record.number(pair[1]) <= record.number(INSTALLED)]


def probes(pair, wanted):
    found = [it for it in FOUND[pair] if it.kind in ("refused", "meaning")]
    return {it.subject: verdict for it in found if wanted(verdict := verdicts.of(pair[1], it))}


def in_process(code, given):
    """Runs `code`, which turns `given` into `result`, where no extension is on yet."""
    program = f"import json, sys, probing, record\ngiven = json.load(sys.stdin)\n{code}"
    output = subprocess.check_output(
        [sys.executable, "-c", program + "\nprint(json.dumps(result))"],
        input=json.dumps(given),
        env={**os.environ, "PYTHONPATH": os.pathsep.join([str(FOLDER), *sys.path[1:]])},
        text=True,
    )
    return json.loads(output)


def test_every_recorded_difference_has_a_verdict():
    assert tuple(SURVEYS) == _releases.RELEASES
    assert [
        it for (_, new), found in FOUND.items() for it in found if not verdicts.of(new, it)
    ] == []


@pytest.mark.parametrize("pair", FOUND, ids="-".join)
def test_no_verdict_is_left_over(pair):
    patterns = [it for verdict in verdicts.written_for(pair[1]) for it in verdict.patterns]
    assert [it for it in patterns if not any(verdicts.matches(it, x) for x in FOUND[pair])] == []


def test_the_installed_release_has_no_other_difference():
    """A release that is not on record is surveyed whole. Of the others, a few probes are rerun."""
    earlier = [it for it in SURVEYS if record.number(it) <= record.number(INSTALLED)]
    recorded = SURVEYS[earlier[-1]]
    if INSTALLED in SURVEYS:
        code = "result = record.survey_surface() | {'probe': probing.run(given)}"
        survey = in_process(code, list(recorded["probe"])[::60])
    else:
        survey = in_process("result = record.survey()", None)
    assert [
        it for it in differences.between(recorded, survey) if not verdicts.of(INSTALLED, it)
    ] == []


def test_the_script_surveys_with_compat_off():
    code = "import diff\nresult = 'triton_graft_compat' in sys.modules"
    assert in_process(code, None) is False


def test_a_new_break_of_each_kind_is_found():
    old = SURVEYS["3.9"]
    new = {section: dict(found) for section, found in old.items()}
    del new["name"]["triton.language.core.gather"]
    new["name"]["triton.language.standard.sum"] = "(input, keep_dims=False, axis=None, dtype=None)"
    new["name"]["triton.language.core.reduce"] = "(input, axis, combine_fn, keep_dims=True)"
    new["option"]["cuda.enable_fp_fusion"] = "False"
    new["rule"]["semantic.cast"] += " 000000:111111"
    new["probe"] |= {"i8 + 3": "int32[16] 000000", "f16 * 3": "refused"}
    found = differences.between(old, new)
    kinds = ["gone", "meaning", "option", "refused", "rule", "signature", "signature"]
    assert sorted(it.kind for it in found) == kinds
    assert not any(verdicts.of("3.10", it) for it in found)


@pytest.mark.only_if(SO_FAR, reason="this is the oldest release")
def test_what_is_shimmed_gives_what_the_older_release_gave():
    given = {pair[0]: list(probes(pair, lambda verdict: verdict.is_shimmed)) for pair in SO_FAR}
    code = """
import triton_graft_compat
result = {}
for release, probes in given.items():
    triton_graft_compat.extension.configure(written_for=release)
    result[release] = probing.run(probes)
"""
    expected = {old: {it: SURVEYS[old]["probe"][it] for it in each} for old, each in given.items()}
    assert in_process(code, given) == expected


@pytest.mark.parametrize("pair", SO_FAR, ids="-".join)
def test_a_shimmed_name_can_be_had(pair):
    names = [it.subject for it in FOUND[pair] if it.kind == "gone"]
    for name in names:
        change, (home, _, leaf) = _catalog.lookup(name), name.rpartition(".")
        assert change or not verdicts.of(pair[1], differences.Difference("gone", name)).rule, name
        # One needs a driver, and a later release may have taken a method of the semantic away.
        is_gone_since = change is _catalog.SEMANTIC and not _releases.has(
            f"{home}.TritonSemantic.{leaf}", INSTALLED
        )
        if change and change.shimmed and "_internal_testing" not in name and not is_gone_since:
            assert getattr(pkgutil.resolve_name(home), leaf) is not NotImplemented


@pytest.mark.only_if(_releases.RELEASES[-1] == INSTALLED, reason="the scanner is alike on all")
@pytest.mark.parametrize("pair", FOUND, ids="-".join)
def test_what_is_scanned_for_is_found(pair, scan, tmp_path):
    expected = probes(pair, lambda verdict: verdict.rule)
    for number, probe in enumerate(expected):
        (tmp_path / f"probe{number}.py").write_text(probing.source(probe))
    report, _ = scan("", "--from", pair[0], "--to", pair[1])
    found = {(Path(it["file"]).stem, it["rule"]) for it in report["findings"] + report["possible"]}
    assert not report["errors"]
    pairs = enumerate(expected.items())
    assert [it for k, (it, verdict) in pairs if (f"probe{k}", verdict.rule) not in found] == []
