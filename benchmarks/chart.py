"""Draw docs/evidence/benchmarks.png from the tables of the pages beside it. It needs matplotlib."""

import re
from pathlib import Path

from matplotlib import pyplot

EVIDENCE = Path(__file__).parent.parent / "docs/evidence"
OURS, THEIRS = "#0b7a75", "#a9b4bc"


def table(page: str, first_heading: str) -> list[list[str]]:
    text = (EVIDENCE / page).read_text(encoding="utf-8")
    block = re.search(rf"^\| {re.escape(first_heading)}.*?(?=\n\n)", text, re.DOTALL | re.MULTILINE)
    assert block, f"{page} has no table that starts with {first_heading}"
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in block[0].splitlines() if "---" not in line]


def main() -> None:
    speed, recall = table("speed.md", "At 10,000 drawers"), table("recall.md", "Ranking")[1:]
    rivals = [f"{name}, its own embedder" if name.startswith("MemPalace") else name for name in speed[0][1:4]]
    panels = {
        "LoCoMo turn recall@10, % (higher is better)": {row[0]: row[2] for row in reversed(recall)},
        "The same, categories 1 to 4": {row[0]: row[5] for row in reversed(recall) if row[5]},
        "Search at 10,000 drawers, ms (lower is better)": dict(zip(rivals, speed[1][1:4], strict=True)),
        "One durable write, ms": dict(zip(rivals, speed[2][1:4], strict=True)),
    }
    heights = [len(bars) for bars in panels.values()]
    figure, axes = pyplot.subplots(len(panels), figsize=(8, 7), layout="constrained", height_ratios=heights)
    for axis, (title, bars) in zip(axes, panels.items(), strict=True):
        colours = [OURS if name.startswith("GraphPalace") else THEIRS for name in bars]
        axis.bar_label(axis.barh(list(bars), list(map(float, bars.values())), color=colours), fmt="%.1f", padding=3)
        axis.set_title(title, loc="left", fontweight="bold", fontsize=11)
        axis.set_xticks([])
        axis.invert_yaxis()
        axis.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(EVIDENCE / "benchmarks.png", dpi=110)


if __name__ == "__main__":
    main()
