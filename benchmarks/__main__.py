"""`python -m benchmarks NAME` runs the `main` of the module of that name."""

import ast
import importlib
import sys
from pathlib import Path

import typer

FOLDER = Path(__file__).parent


def summaries() -> dict[str, str]:
    """Each benchmark's name and first line, read from the source so that no peer is imported."""
    found = {}
    for path in sorted(FOLDER.rglob("*.py")):
        for node in ast.parse(path.read_text(encoding="utf-8")).body:
            if isinstance(node, ast.FunctionDef) and node.name == "main":
                name = ".".join(path.relative_to(FOLDER).with_suffix("").parts)
                summary = (ast.get_docstring(node) or "").partition("\n")[0]
                found[name.removesuffix(".__init__")] = summary
    return found


if __name__ == "__main__":
    known = summaries()
    name = sys.argv[1] if len(sys.argv) > 1 else ""
    if name not in known:
        lines = (f"  {name:24} {summary}" for name, summary in known.items())
        sys.exit("\n".join(["Usage: python -m benchmarks NAME [--help]", *lines]))
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(importlib.import_module(f"benchmarks.{name}").main)
    app(sys.argv[2:], prog_name=f"python -m benchmarks {name}")
