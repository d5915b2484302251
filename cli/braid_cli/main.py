"""The entry point: the list of commands, and the one line that a failure prints."""

import gc
import io
import re
import sys
from collections.abc import Sequence

import typer

from braid.errors import BraidError
from braid_cli.commands import database, exporting, importing, models, placements, processes
from braid_cli.terminal import printable

app = typer.Typer(
    help="Recommendations from ratings, clicks, text, links and trust. "
    "BRAID_DATABASE_URL names the database; the default is braid.db in this folder.",
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("serve")(processes.serve)
app.command("trainer")(processes.trainer)
app.command("import")(importing.import_records)
app.add_typer(exporting.app, name="export")
app.command("train")(models.train)
app.command("evaluate")(models.evaluate)
app.add_typer(models.snapshots, name="snapshots")
app.add_typer(placements.app, name="placements")
app.command("event-types")(database.event_types)
app.command("key")(database.key)
app.command("backup")(database.backup)
app.command("restore")(database.restore)
app.command("migrate")(database.migrate)

_ALLOCATIONS_PER_COLLECTION = 5_000  # Python's default, 700, slows serving and compiling.
_PASSWORD = re.compile(r"(://[^:/\s]*:)\S*(?=@)|(password=)[^&\s]*", re.IGNORECASE)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    if sys.platform == "win32":
        return _fail("Braid needs Linux or macOS. On Windows, use WSL.")

    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):  # a narrow locale must not fail finished work
        sys.stdout.reconfigure(errors="backslashreplace")

    try:
        return app(arguments or ["--help"], prog_name="braid", standalone_mode=False) or 0
    except typer.TyperException as error:
        return _fail(f"{error.format_message().rstrip('.')}. See --help.", error.exit_code)
    except BraidError as error:
        return _fail(str(error))
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        return _fail(f"{type(error).__name__}: {error}")


def _fail(cause: str, status: int = 1) -> int:
    """Print the cause as one line, with any password hidden, and return the exit status."""
    line = re.sub(r"\s*\n\s*", " ", cause)
    line = _PASSWORD.sub(r"\1\2***", line)
    print(f"braid: {printable(line)}", file=sys.stderr)
    return status
