"""Draw docs/benchmarks.png from the tables in docs/benchmarks.md. It needs matplotlib."""

import re
from pathlib import Path

from matplotlib import pyplot

DOCS = Path(__file__).parent.parent / "docs"
OURS, THEIRS = "#0b7a75", "#a9b4bc"


def table(first_heading: str) -> list[list[str]]:
    text = (DOCS / "benchmarks.md").read_text(encoding="utf-8")
    block = re.search(rf"^\| {re.escape(first_heading)}.*?(?=\n\n)", text, re.DOTALL | re.MULTILINE)
    assert block, f"docs/benchmarks.md has no table that starts with {first_heading}"
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in block[0].splitlines() if "---" not in line]


def main() -> None:
    speed = table("At 10,000 drawers")
    panels = {
        "LoCoMo turn recall@10, % (higher is better)": {row[0]: row[2] for row in table("Ranking")[1:]},
        "Search at 10,000 drawers, ms": dict(zip(speed[0][1:4], speed[1][1:4], strict=True)),
        "One durable write, ms": dict(zip(speed[0][1:4], speed[2][1:4], strict=True)),
    }
    figure, axes = pyplot.subplots(3, figsize=(7.5, 5.6), layout="constrained", height_ratios=[5, 3, 3])
    for axis, (title, bars) in zip(axes, panels.items(), strict=True):
        colours = [OURS if name.startswith("GraphPalace") else THEIRS for name in bars]
        axis.bar_label(axis.barh(list(bars), list(map(float, bars.values())), color=colours), fmt="%.1f", padding=3)
        axis.set_title(title, loc="left", fontweight="bold", fontsize=11)
        axis.set_xticks([])
        axis.invert_yaxis()
        axis.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(DOCS / "benchmarks.png", dpi=110)


if __name__ == "__main__":
    main()
