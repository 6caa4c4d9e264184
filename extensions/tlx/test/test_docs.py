import re
from pathlib import Path

import triton_graft_tlx as tlx
from triton_graft_tlx._not_built import REASONS

FOLDER = Path(__file__).parents[1]
DOCS = FOLDER.parents[1] / "docs"


def test_the_table_has_every_name():
    built, not_built = (DOCS / "tlx-names.md").read_text().split("## Not built")
    assert set(tlx.__all__) <= set(re.findall(r"`(\w+)`", built))
    listed = "".join(line.split("|")[2] for line in not_built.splitlines() if line.startswith("|"))
    assert set(re.findall(r"`(\w+)`", listed)) == set(REASONS)


def test_the_tutorial_quotes_the_example():
    code = " ".join((FOLDER / "examples/matmul.py").read_text().split())
    blocks = re.findall(r"```python\n(.*?)```", (DOCS / "tlx-tutorial.md").read_text(), re.S)
    assert len(blocks) >= 8
    for block in blocks:
        assert " ".join(block.split()) in code, block
