"""The README's chart, drawn from the results that the other benchmarks saved."""

from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

from benchmarks import results
from benchmarks.accuracy import best_peer
from benchmarks.next_events import TASKS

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


def _next_event_ratios() -> dict[str, float]:
    """Return Braid's score as a multiple of the best outside result, for each set that has one."""
    saved = results.load("next_events")
    return {
        name: saved[name]["score"] / task.best_outside
        for name, task in TASKS.items()
        if name in saved and task.best_outside
    }


def main(output: Path = Path("docs/images/benchmarks.svg")) -> None:
    """Draw the chart of the saved results."""
    with plt.rc_context(STYLE):
        figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
        _draw_bars(left, "nDCG@20 against the best tuned peer", _accuracy_ratios())
        _draw_bars(right, "What happens next, against the best outside", _next_event_ratios())
        figure.savefig(output, transparent=True, metadata={"Date": None})
