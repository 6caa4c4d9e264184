"""Draws the README's chart from docs/images/headlines.csv."""

import csv
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

DATA = Path(__file__).parents[1] / "docs/images/headlines.csv"
#: The title, the conditions and the colour of each panel.
PANELS = {
    "split": ("split: speed over stock Triton", "H100, Triton 3.6, fp16", "#2b7a4b"),
    "cpu": (
        "CPU back end: speed over PyTorch",
        "geometric mean of 49 kernels; Zen 4 on 2 threads, Xeon on 16",
        "#2f66a8",
    ),
}


def main() -> None:
    with open(DATA, encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    panels = {name: [row for row in rows if row["panel"] == name] for name in PANELS}
    # Text stays text, and the same data gives the same file.
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "graft"})
    figure = Figure(figsize=(8.5, 5.4))
    figure.set_layout_engine("constrained", w_pad=0.2, h_pad=0.08)
    heights = [len(bars) for bars in panels.values()]
    column = figure.subplots(len(panels), sharex=True, height_ratios=heights)
    for axes, (name, bars) in zip(column, panels.items()):
        title, conditions, colour = PANELS[name]
        speeds = [float(bar["figure"].removesuffix("x")) for bar in bars]
        drawn = axes.barh([bar["label"] for bar in bars], speeds, color=colour, height=0.68)
        axes.bar_label(drawn, [bar["figure"] for bar in bars], padding=4)
        axes.axvline(1, color="black", linewidth=0.8, linestyle="--")
        axes.set_title(f"{title}\n", loc="left", fontsize=11, fontweight="bold", pad=2)
        axes.text(0, 1.02, conditions, transform=axes.transAxes, color="#555555", va="bottom")
        axes.invert_yaxis()
        axes.margins(x=0.1)
        axes.tick_params(length=0)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    column[-1].set_xticks([1], ["same speed"])
    figure.savefig(DATA.with_suffix(".svg"), metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
