"""The README's chart, from the results kept by the other benchmarks."""

from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

from benchmarks import results
from benchmarks.accuracy import best_peer

BLUE, GREY = "#3b82c4", "#808791"  # readable on light and dark pages

# The label of each bar, and the benchmark and the words that pick its row.
SPEEDS = {
    "ALS, citeulike-t (implicit)": ("als", "`citeulike-t`, 128"),
    "ALS, epinions (implicit)": ("als", "`epinions`, 128"),
    "ALS, movielens-small (implicit)": ("als", "`movielens-small`, 128"),
    "Ratings (myFM)": ("rating_speed", ""),
    "Top 10 in process (faiss)": ("top_n", ""),
    "HTTP lists, citeulike-t (implicit)": ("serving", "`citeulike-t`, against `def`"),
    "HTTP lists, 1M simulated items (implicit)": (
        "million",
        "1,000,000 simulated items, against `def`",
    ),
}


def _bars(axes: Axes, title: str, ratios: dict[str, float]) -> None:
    bars = axes.barh(list(ratios), list(ratios.values()), 0.65, color=BLUE)
    axes.bar_label(bars, fmt="%.2f\N{MULTIPLICATION SIGN}", padding=3)
    axes.axvline(1, color=GREY, linewidth=1, linestyle=":")
    axes.set_title(title, loc="left", fontweight="bold")
    axes.invert_yaxis()
    axes.margins(x=0.15, y=0.02)
    axes.tick_params(length=0, labelbottom=False)
    axes.set_frame_on(False)


def main(output: Path = Path("docs/images/benchmarks.svg")) -> None:
    """Draw the chart of the kept results."""
    accuracy = {
        name: result["ndcg@20"] / best
        for name, result in sorted(results.load("accuracy").items())
        if (best := best_peer(name, "ndcg@20"))
    }
    speeds = {}
    for label, (benchmark, words) in SPEEDS.items():
        rows = [row for work, row in results.load(benchmark).items() if words in work]
        if ratios := [row["ratio"] for row in rows if row["ratio"]]:
            speeds[label] = min(ratios)
    style = {"font.size": 9, "text.color": GREY, "ytick.color": GREY}
    with plt.rc_context(style | {"svg.fonttype": "none", "svg.hashsalt": "braid"}):
        figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
        _bars(left, "nDCG@20 against the best tuned peer", accuracy)
        _bars(right, "Speed against the peer", speeds)
        figure.savefig(output, transparent=True, metadata={"Date": None})
