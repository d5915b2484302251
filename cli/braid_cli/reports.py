"""Training reports, comparisons and snapshots as tables."""

from collections.abc import Mapping, Sequence
from typing import Any

from braid_cli.terminal import print_line, print_table

Result = Mapping[str, Any]

_METRIC_HEADINGS = {"rmse": "RMSE", "mae": "MAE", "ndcg@20": "nDCG@20"}
_GAIN_HEADINGS = {"sources": "Gain in nDCG", "rating_sources": "Gain in RMSE"}


def print_report(model: str, report: Result) -> None:
    counts = ", ".join(f"{count:,} {name}" for name, count in report["data"].items() if count)
    print_line(f"Trained in {report['seconds']:.1f} s on {counts}.")

    if validation := report["validation"]:
        print_line()
        print_line(f"On {validation['events']:,} held-out events ({validation['split']} split):")
        _print_metrics(
            [
                {"model": model, **validation["model"]},
                {"model": "baseline", **validation["baseline"]},
            ]
        )
        lists = validation.get("baseline_list", "popularity")
        print_line(f"The baseline lists by {lists} and rates by user and item biases.")

    for field, heading in _GAIN_HEADINGS.items():
        if gains := report.get(field):
            print_line()
            print_table(["Source", heading], ([name, f"{gains[name]:+.1%}"] for name in gains))

    if settings := report["settings"]:
        rows = [[name, _format_setting(value)] for name, value in settings.items()]
        print_line()
        print_table(["Setting", "Value"], rows)

    _print_notes(report)


def print_comparison(comparison: Result) -> None:
    print_line(
        f"Trained on {comparison['train_events']:,} events and tested on "
        f"{comparison['test_events']:,} ({comparison['split']} split)."
    )
    _print_metrics(comparison["results"])
    _print_notes(comparison)


def print_snapshots(snapshots: Sequence[Result]) -> None:
    if not snapshots:
        print_line("There is no snapshot yet; `braid train` makes one.")
        return

    headings = ["Id", "Model", "State", "Created (UTC)", "MB", "nDCG@20", "RMSE"]
    print_table(headings, map(_snapshot_row, snapshots), labels=4)


def _snapshot_row(snapshot: Result) -> list[str]:
    state = next((flag for flag in ("held", "active", "rejected") if snapshot[flag]), "")
    validation = snapshot["report"].get("validation") or {}
    metrics = validation.get("model", {})
    return [
        str(snapshot["id"]),
        snapshot["model"],
        state,
        snapshot["created"][:16].replace("T", " "),
        f"{snapshot['size'] / 1e6:,.1f}",
        *(_format_metric(name, metrics.get(name)) for name in ("ndcg@20", "rmse")),
    ]


def _print_metrics(results: Sequence[Result]) -> None:
    """Print a row for each model and a column for each metric, with the seconds last."""
    found = dict.fromkeys(name for result in results for name in result if name != "model")
    names = sorted(found, key=lambda name: name == "seconds")

    headings = [_METRIC_HEADINGS.get(name, name.capitalize()) for name in names]
    rows = [
        [result["model"], *(_format_metric(name, result.get(name)) for name in names)]
        for result in results
    ]
    print_table(["Model", *headings], rows)


def _print_notes(result: Result) -> None:
    if notes := result.get("notes"):
        print_line()
        for note in notes:
            print_line(note)


def _format_metric(name: str, value: object) -> str:
    if isinstance(value, float):
        return f"{value:.1f}" if name == "seconds" else f"{value:.4f}"
    return "-" if value is None else str(value)


def _format_setting(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
