"""All the benchmarks of the default model, each in a process of its own."""

import subprocess
import sys

NAMES = (
    "peers",
    "accuracy",
    "next_events",
    "retraining",
    "live",
    "noise",
    "similar",
    "attributes",
    "als",
    "rating_speed",
    "top_n",
    "demo",
    "traffic",
    "serving",
    "placements",
    "writes",
    "replicas",
    "routes",
    "stalls",
    "million",
    "scale",
    "chart",
)


def main() -> None:
    """Run the benchmarks of the default model, and then draw the chart."""
    failed = []
    for name in NAMES:
        print(f"## {name}\n", flush=True)
        if subprocess.run([sys.executable, "-m", "benchmarks", name]).returncode != 0:
            failed.append(name)

    if failed:
        sys.exit(f"These failed: {', '.join(failed)}")
