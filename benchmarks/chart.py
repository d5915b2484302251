"""The README's chart, drawn from the results that the other benchmarks saved."""

from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

from benchmarks import results
from benchmarks.accuracy import best_peer

# Both colours are readable on light pages and on dark ones.
BLUE = "#3b82c4"
GREY = "#808791"
STYLE = {
    "font.size": 9,
    "text.color": GREY,
    "ytick.color": GREY,
    "svg.fonttype": "none",
    "svg.hashsalt": "braid",  # With a fixed salt, the same results give the same file.
}

# Each bar's label, the benchmark that it shows, and a text that picks rows from its results.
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


def _draw_bars(axes: Axes, title: str, ratios: dict[str, float]) -> None:
    bars = axes.barh(list(ratios), list(ratios.values()), 0.65, color=BLUE)
    axes.bar_label(bars, fmt="%.2f\N{MULTIPLICATION SIGN}", padding=3)
    axes.axvline(1, color=GREY, linewidth=1, linestyle=":")
    axes.set_title(title, loc="left", fontweight="bold")
    axes.invert_yaxis()
    axes.margins(x=0.15, y=0.02)
    axes.tick_params(length=0, labelbottom=False)
    axes.set_frame_on(False)


def _accuracy_ratios() -> dict[str, float]:
    """Return Braid's nDCG@20 as a multiple of the best peer's, for each case that has both."""
    ratios = {}
    for name, result in sorted(results.load("accuracy").items()):
        if best := best_peer(name, "ndcg@20"):
            ratios[name] = result["ndcg@20"] / best
    return ratios


def _speed_ratios() -> dict[str, float]:
    """Return Braid's speed as a multiple of the peer's. A bar with several rows shows the worst."""
    speeds = {}
    for label, (benchmark, text) in SPEEDS.items():
        rows = [row for work, row in results.load(benchmark).items() if text in work]
        if ratios := [row["ratio"] for row in rows if row["ratio"]]:
            speeds[label] = min(ratios)
    return speeds


def main(output: Path = Path("docs/images/benchmarks.svg")) -> None:
    """Draw the chart of the saved results."""
    with plt.rc_context(STYLE):
        figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
        _draw_bars(left, "nDCG@20 against the best tuned peer", _accuracy_ratios())
        _draw_bars(right, "Speed against the peer", _speed_ratios())
        figure.savefig(output, transparent=True, metadata={"Date": None})
