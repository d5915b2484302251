"""Reading BRAID_DATABASE_URL. No message may quote it, since it can hold a password."""

import re
from pathlib import Path

import sqlalchemy as sa

from braid.errors import InvalidError
from braid.store.database import Database
from braid.store.postgresql import PostgresqlDatabase
from braid.store.sqlite import SqliteDatabase

_EXPECTED = "BRAID_DATABASE_URL must be sqlite:///FILE or postgresql://USER:PASSWORD@HOST/NAME"
_POSTGRESQL_URL = re.compile(
    r"(?P<start>postgres(ql)?(\+\w+)?://([^:/]*(:[^@]*)?@)?)(?P<hosts>[^/?]*)(?P<end>.*)"
)


def open_database(url: str) -> Database:
    """Return the database that the URL names. It is first connected to when it is used."""
    if parts := _POSTGRESQL_URL.fullmatch(url):
        return PostgresqlDatabase(_postgresql_parameters(parts))

    address = _parse(url)
    if address.get_backend_name() != "sqlite" or address.host:
        raise InvalidError(_EXPECTED)
    if not address.database or address.database == ":memory:":
        raise InvalidError(_EXPECTED)
    return SqliteDatabase(Path(address.database).absolute())


def url_without_secrets(url: str) -> str:
    """Return a URL that names the same database from any folder, with no password or options."""
    if parts := _POSTGRESQL_URL.fullmatch(url):
        address = _parse(parts["start"] + parts["end"])
        user = f"{address.username}@" if address.username else ""
        return f"postgresql://{user}{parts['hosts']}/{address.database or ''}"
    return f"sqlite:///{Path(_parse(url).database or '').absolute()}"


def _postgresql_parameters(parts: re.Match[str]) -> dict[str, str]:
    """Return libpq's connection parameters.

    libpq reads the hosts, of which there may be several. SQLAlchemy reads the rest, because libpq
    would take a password with a `/` for a host, and show it in errors.
    """
    import psycopg.conninfo  # It is slow to import, and SQLite's users never need it.

    if parts.string.count("@") > 1:  # Part of the password would pass for the host.
        raise InvalidError("in BRAID_DATABASE_URL, write an @ in the user or password as %40")
    try:
        hosts = psycopg.conninfo.conninfo_to_dict(f"postgresql://{parts['hosts']}")
    except psycopg.ProgrammingError:
        raise InvalidError(_EXPECTED) from None
    if not re.fullmatch(r"[\d,]*", str(hosts.get("port", ""))):
        raise InvalidError(_EXPECTED)

    address = _parse(parts["start"] + parts["end"])
    account = {"user": address.username, "password": address.password, "dbname": address.database}
    options = {name: ",".join(values) for name, values in address.normalized_query.items()}
    return {name: str(value) for name, value in {**hosts, **account, **options}.items() if value}


def _parse(url: str) -> sa.URL:
    try:
        return sa.make_url(url)
    except (sa.exc.ArgumentError, ValueError):
        raise InvalidError(_EXPECTED) from None
