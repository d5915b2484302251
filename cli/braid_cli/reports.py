"""Training reports, comparisons and snapshots as tables."""

from collections.abc import Mapping, Sequence
from typing import Any

from braid_cli.terminal import print_line, print_table

Result = Mapping[str, Any]

_HEADINGS = {"rmse": "RMSE", "mae": "MAE", "ndcg@20": "nDCG@20"}


def print_report(model: str, report: Result) -> None:
    data = ", ".join(f"{count:,} {name}" for name, count in report["data"].items() if count)
    print_line(f"Trained in {report['seconds']:.1f} s on {data}.")
    if validation := report["validation"]:
        print_line()
        print_line(f"On {validation['events']:,} held-out events ({validation['split']} split):")
        _print_metrics(
            [
                {"model": model, **validation["model"]},
                {"model": "baseline", **validation["baseline"]},
            ]
        )
        print_line("The baseline lists by popularity and rates by user and item biases.")
    for key, heading in (("sources", "Gain in nDCG"), ("rating_sources", "Gain in RMSE")):
        if gains := report.get(key):
            print_line()
            print_table(["Source", heading], ([name, f"{gains[name]:+.1%}"] for name in gains))
    if settings := report["settings"]:
        print_line()
        print_table(["Setting", "Value"], ([name, _figure(settings[name])] for name in settings))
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
    rows = []
    for one in snapshots:
        metrics = (one["report"].get("validation") or {}).get("model", {})
        rows.append(
            [
                str(one["id"]),
                one["model"],
                "held" if one["held"] else "active" if one["active"] else "",
                one["created"][:16].replace("T", " "),
                f"{one['size'] / 1e6:,.1f}",
                *(_metric(name, metrics.get(name)) for name in ("ndcg@20", "rmse")),
            ]
        )
    print_table(["Id", "Model", "State", "Created (UTC)", "MB", "nDCG@20", "RMSE"], rows, labels=4)


def _print_metrics(results: Sequence[Result]) -> None:
    names = sorted(
        dict.fromkeys(name for result in results for name in result if name != "model"),
        key=lambda name: name == "seconds",
    )
    print_table(
        ["Model", *(_HEADINGS.get(name, name.capitalize()) for name in names)],
        ([one["model"], *(_metric(name, one.get(name)) for name in names)] for one in results),
    )


def _print_notes(result: Result) -> None:
    if notes := result.get("notes"):
        print_line()
        for note in notes:
            print_line(note)


def _metric(name: str, value: object) -> str:
    if isinstance(value, float):
        return f"{value:.1f}" if name == "seconds" else f"{value:.4f}"
    return "-" if value is None else str(value)


def _figure(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
