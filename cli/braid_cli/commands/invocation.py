"""What a command starts from: its arguments, the settings and the database."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from braid.errors import InvalidError

if TYPE_CHECKING:
    from braid.settings import Settings
    from braid.store import Store

AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


@contextmanager
def connect(upgrade: bool = False) -> Iterator[tuple["Store", "Settings"]]:
    """Open the store, setting up an empty database. An older one is refused unless `upgrade`."""
    import braid_migrations
    from braid.settings import Settings
    from braid.store import Store

    settings = Settings.from_environment()
    with Store(settings.database_url, settings.cache_dir) as store:
        if upgrade:
            braid_migrations.upgrade(store)
        else:
            braid_migrations.prepare(store)
        yield store, settings


def assignments(texts: Sequence[str] | None, form: str) -> dict[str, str]:
    """Return the names and values of arguments such as `factors=64`, which help shows as `form`."""
    pairs = {}
    for text in texts or ():
        name, _, value = (part.strip() for part in text.rpartition("="))
        if not name or not value:
            raise InvalidError(f"{text!r} is not of the form {form}")
        pairs[name] = value
    return pairs
