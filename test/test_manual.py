"""Keeps the manual true. CONTRIBUTING.md says how to write an example."""

import csv
import doctest
import os
import re
import subprocess

import pytest
from checkout import ENVIRONMENTS, ROOT

PATTERNS = ("*.md", "docs/*.md", "[!.]*/README.md", "[!.]*/*/README.md")
PAGES = {
    str(page.relative_to(ROOT)): page.read_text()
    for pattern in PATTERNS
    for page in sorted(ROOT.glob(pattern))
}
# The guide to the analyses needs the plugin of core's tests, and is run by those.
WITH_EXAMPLES = [
    name for name, text in PAGES.items() if "```console" in text and name != "docs/analyses.md"
]


def steps(console):
    """Each command of a console block, with the output that is shown for it."""
    return re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", console, re.MULTILINE)


@pytest.mark.parametrize(
    ("page", "environment"),
    [
        pytest.param(page, environment, id=f"{page}-{environment.name}")
        for page in WITH_EXAMPLES
        for environment in ENVIRONMENTS
        if environment.name != "3.3" or "triton_graft_tlx" not in PAGES[page]
    ],
)
def test_examples_print_what_the_page_shows(page, environment, tmp_path):
    path = f"{environment}/bin{os.pathsep}{os.environ['PATH']}"
    variables = {**os.environ, "PATH": path, "PYTHONUNBUFFERED": "1"}
    variables["TRITON_CACHE_DIR"] = str(tmp_path / ".cache")  # Two may have one release.
    variables["PYTHONWARNINGS"] = "ignore:TRITON_DEFAULT_FP_FUSION"  # Triton 3.9's own notice.
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", PAGES[page], re.M | re.S):
        if language == "python" and (name := re.match(r"# (\w+\.py)\n", block)):
            (tmp_path / name[1]).write_text(block)
        if language != "console":
            continue
        assert steps(block), block
        for command, shown in steps(block):
            process = subprocess.run(
                ["bash", "-c", command],
                cwd=tmp_path,
                env=variables,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            report = f"$ {command}\n{process.stdout}\nThe page shows:\n{shown}"
            assert process.returncode == 0, report
            checker = doctest.OutputChecker()
            assert checker.check_output(shown, process.stdout, doctest.ELLIPSIS), report


def test_the_tutorials_quote_tested_code():
    tested = [ROOT / "support/python/triton_graft/templates", ROOT / "examples"]
    files = [path for folder in tested for path in folder.rglob("*.*") if path.suffix != ".pyc"]
    code = "".join(path.read_text() for path in files if path.is_file()).split()
    blocks = re.findall(
        r"```(?:cpp|python|tablegen|cmake)\n(.*?)```",
        PAGES["docs/tutorials.md"],
        re.S,
    )
    assert len(blocks) >= 8
    for block in blocks:
        assert " ".join(block.split()) in " ".join(code), block


def test_the_page_on_the_language_quotes_tested_code():
    tested = [ROOT / "support/test" / name for name in ("triton_probe.py", "test_language.py")]
    code = " ".join("".join(path.read_text() for path in tested).split())
    blocks = re.findall(r"```python\n(?!# )(.*?)```", PAGES["docs/language.md"], re.S)
    assert len(blocks) == 3
    for block in blocks:
        assert " ".join(block.split()) in code, block


def test_the_chart_shows_the_figures_of_the_pages():
    with open(ROOT / "docs/images/headlines.csv") as file:
        bars = list(csv.DictReader(file))
    drawn = re.findall(r">([^<>]+)</text>", (ROOT / "docs/images/headlines.svg").read_text())
    for bar in bars:
        rows = [line for line in PAGES[bar["page"]].splitlines() if bar["row"] in line]
        assert any(bar["figure"] in row for row in rows), bar
        assert bar["label"] in drawn, "run make chart"
    figures = [text for text in drawn if re.fullmatch(r"\d\.\d\dx", text)]
    assert figures == [bar["figure"] for bar in bars], "run make chart"
