import json
import subprocess
import sys
from pathlib import Path

QUICKSTART = Path(__file__).parents[3] / "examples/quickstart.py"


def test_json_and_plot(tmp_path):
    plot = tmp_path / "roofline.html"
    command = [sys.executable, "-m", "triton_graft", "intensity", "--json", "--html", plot]
    report = json.loads(subprocess.check_output([*command, QUICKSTART]))
    row = report["kernels"][0]
    assert (row["kernel"], row["exact"], row["binding_roof"]) == ("normalize", True, "memory")
    assert row["bytes_loaded"] == 2 * row["bytes_stored"] > 0
    assert "not DRAM traffic" in report["note"]
    assert "<title>normalize</title>" in plot.read_text()
