"""What commands print. Text from users is shown as text, never as markup or escape codes."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

Progress = Callable[[float | None, str], None]
"""Takes the fraction done, if it is known, and the present stage."""

_PIPE_WIDTH = 1_000  # a pipe has no edge to wrap at


def printable(text: str) -> str:
    """Return the text with each control character written as its escape sequence."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def print_line(text: str = "") -> None:
    print(printable(text))


def print_json(result: object) -> None:
    print(json.dumps(result, indent=2))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]], labels: int = 1) -> None:
    """Print a table whose first `labels` columns hold words, and whose others hold figures."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for position, heading in enumerate(headings):
        table.add_column(
            Text(printable(heading)),
            justify="left" if position < labels else "right",
            overflow="fold",
        )
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))

    Console(width=None if sys.stdout.isatty() else _PIPE_WIDTH).print(table)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Show a bar on standard error, if that is a terminal, and yield what updates it."""
    if not sys.stderr.isatty():
        yield lambda fraction, stage: None
        return

    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.SpinnerColumn(),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task("Starting", total=None)

        def show(fraction: float | None, stage: str) -> None:
            bar.tasks[task].total = None if fraction is None else 1.0
            bar.update(task, completed=fraction or 0.0, description=printable(stage))

        yield show
