"""`python -m benchmarks NAME` runs the function `main` in the module of that name."""

import ast
import importlib
import sys
from pathlib import Path

import typer

FOLDER = Path(__file__).parent


def summaries() -> dict[str, str]:
    """Return each benchmark's name and the first line of its description.

    They are read from the source, so that listing the benchmarks needs no peer to be installed.
    """
    found = {}
    for path in sorted(FOLDER.rglob("*.py")):
        module = ".".join(path.relative_to(FOLDER).with_suffix("").parts)
        for node in ast.parse(path.read_text(encoding="utf-8")).body:
            if isinstance(node, ast.FunctionDef) and node.name == "main":
                description = ast.get_docstring(node) or ""
                found[module.removesuffix(".__init__")] = description.partition("\n")[0]
    return found


def run(arguments: list[str]) -> None:
    """Run the benchmark that the first argument names, or else exit with a list of them all."""
    known = summaries()
    if not arguments or arguments[0] not in known:
        lines = [f"  {name:24} {summary}" for name, summary in known.items()]
        sys.exit("\n".join(["Usage: python -m benchmarks NAME [--help]", *lines]))

    name, *options = arguments
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(importlib.import_module(f"benchmarks.{name}").main)
    app(options, prog_name=f"python -m benchmarks {name}")


if __name__ == "__main__":
    run(sys.argv[1:])
