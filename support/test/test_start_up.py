"""`graft run` switches extensions on or refuses, and `list` and `doctor` say what is so."""

import json
import os
import subprocess
import sys
import sysconfig

import pytest

SITE = sysconfig.get_path("platlib")
REPORT = "import sys, triton; print('triton_graft_split' in sys.modules)"


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    """A Python with no packages, and so no .pth file."""
    folder = tmp_path_factory.mktemp("bare")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    return str(folder / "bin/python")


def graft(*arguments, python=sys.executable, path=(), **variables):
    variables = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, path)), **variables}
    command = [python, "-m", "triton_graft", *arguments]
    return subprocess.run(command, env=variables, capture_output=True, text=True)


def only(tmp_path, *patterns):
    """A folder with some of the installed packages."""
    for pattern in patterns:
        for path in type(tmp_path)(SITE).glob(pattern):
            (tmp_path / path.name).symlink_to(path)
    return tmp_path


def test_run_needs_no_pth_file(bare, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('theirs')")
    program = f"{REPORT}; import subprocess; subprocess.run([sys.executable, '-c', {REPORT!r}])"
    done = graft("run", "--with", "split", "--", "-c", program, python=bare, path=[tmp_path, SITE])
    assert done.stdout.split() == ["theirs", "theirs", "True", "theirs", "True"]


def test_a_child_without_graft_is_refused_triton(bare, tmp_path):
    child = f"import sys; sys.path.append({str(only(tmp_path, 'triton'))!r}); print(1); {REPORT}"
    program = f"import os; os.execv({bare!r}, [{bare!r}, '-c', {child!r}])"
    done = graft("run", "--with", "split", "--", "-c", program)
    assert (done.stdout, "Graft is not installed for" in done.stderr) == ("1\n", True)


@pytest.mark.parametrize(
    "options", ["-S", "-uI", "-W ignore -E", "--check-hash-based-pycs never -RS"]
)
def test_options_that_isolate_python_are_refused(options):
    assert graft("run", "--with", "split", "--", *options.split(), "-c", REPORT).returncode == 2


@pytest.fixture
def broken(tmp_path):
    (tmp_path / "broken.py").write_text("import something_missing")
    (record := tmp_path / "broken-1.dist-info").mkdir()
    (record / "METADATA").write_text("Name: broken\nVersion: 1\n")
    (record / "entry_points.txt").write_text("[triton_graft.extensions]\nbroken = broken\n")
    return tmp_path


def test_a_broken_extension_is_not_taken_for_a_missing_triton(broken):
    program = """
for _ in range(2):
    try:
        import triton
    except Exception as error:
        print(type(error).__name__)
"""
    done = graft("run", "--with", "broken", "--", "-c", program, path=[broken])
    assert done.stdout.split() == ["GraftError"] * 2


def listed_as_on(done):
    return [row["name"] for row in json.loads(done.stdout) if row["on"]]


def test_list_shows_what_is_really_on(bare, broken):
    done = graft("list", "--json", python=bare, path=[SITE], GRAFT_EXTENSIONS="split")
    assert (listed_as_on(done), "has no effect" in done.stderr) == ([], True)
    assert listed_as_on(graft("list", "--json", GRAFT_EXTENSIONS="no")) == []
    for name, reason in ("splat", "no extension 'splat'"), ("broken", "something_missing"):
        done = graft("list", path=[broken], GRAFT_EXTENSIONS=name)
        assert (done.returncode, reason in done.stderr) == (2, True)


def failures(done):
    return [line.split()[1] for line in done.stdout.splitlines() if line.startswith("FAILED")]


def test_doctor_finds_an_unread_pth_file_and_an_extension_that_only_warns(bare, broken):
    (broken / "broken.py").write_text(
        "import triton_graft\n"
        "triton_graft.register('broken', __name__, on_failure='warn').add_pass('absent')\n"
    )
    only(broken, "triton", "triton-*", "triton_graft", "triton_graft_core-*", "setuptools")
    done = graft("doctor", python=bare, path=[broken])
    assert (done.returncode, failures(done)) == (1, ["start-up", "broken"])
    assert "no loaded plugin has a pass 'absent'" in done.stdout


def test_a_missing_triton_is_named(bare, tmp_path):
    only(tmp_path, "triton_graft", "triton_graft_core-*")
    done = graft("doctor", python=bare, path=[tmp_path])
    assert (failures(done), "pip install triton" in done.stdout) == (["triton"], True)
    done = graft("pipeline", python=bare, path=[tmp_path])
    assert (done.returncode, "pip install triton" in done.stderr) == (2, True)
