"""Settings, read from the environment variables that start with BRAID_."""

import re
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from braid.cores import usable_cores
from braid.errors import InvalidError
from braid.times import SECOND, parse_duration


def _parse_interval(value: object) -> object:
    if not isinstance(value, str):
        return value
    return None if value.lower() == "off" else parse_duration(value) / SECOND


def _split_at_commas(value: object) -> object:
    if not isinstance(value, str):
        return value
    return [part.strip() for part in value.split(",") if part.strip()]


def _parse_periods(value: object) -> object:
    if not isinstance(value, str):
        return value

    periods = {}
    for entry in value.split(","):
        name, _, duration = (part.strip() for part in entry.rpartition(":"))
        if not name or name in periods:
            raise ValueError("give each event type once, as in view:90d,impression:7d")
        periods[name] = parse_duration(duration)
        if not periods[name]:
            raise ValueError(f"the time to keep {name!r} must be more than 0")
    return periods


def _check_origin(value: str) -> str:
    origin = value.rstrip("/").lower()
    if not re.fullmatch(r"\*|[a-z][a-z0-9+.-]*://[^\s/*?#@]+", origin):
        raise ValueError(f"{value!r} is not an origin such as https://shop.example, with no path")
    return origin


def _check_root_path(value: str) -> str:
    prefix = value.rstrip("/")
    if not re.fullmatch(r"(/[\w~-][\w.~-]*)*", prefix, re.ASCII):
        raise ValueError("must be a path such as /braid, of letters, digits and - . _ ~")
    return prefix


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="BRAID_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    database_url: str = Field("sqlite:///braid.db", repr=False)
    admin_key: SecretStr | None = None
    api_key: Annotated[tuple[SecretStr, ...], NoDecode, BeforeValidator(_split_at_commas)] = ()
    """Each of them opens everything but /admin."""
    auth: bool = True
    cors_origins: Annotated[
        tuple[Annotated[str, AfterValidator(_check_origin)], ...],
        NoDecode,
        BeforeValidator(_split_at_commas),
    ] = ()
    """The sites whose pages may call the service."""
    public_attributes: Annotated[frozenset[str], NoDecode, BeforeValidator(_split_at_commas)] = (
        frozenset()
    )
    """The attributes of items that a token may read and filter by."""
    token_rate: float = Field(10, gt=0, allow_inf_nan=False)
    """The requests or events a second that each worker takes from one user's tokens."""
    model: str = "braid"
    retrain_every: Annotated[
        Annotated[float, Field(gt=0)] | None, BeforeValidator(_parse_interval)
    ] = 3_600.0
    """In seconds; None for only when asked."""
    keep_events: Annotated[dict[str, int], NoDecode, BeforeValidator(_parse_periods)] = {}
    """For how many microseconds events of each type are kept. Other types are kept for ever."""
    threads: int = Field(default_factory=usable_cores, ge=1, le=1_024)
    ray_address: str | None = None
    cache_dir: Path | None = None
    """Where downloaded snapshots are kept; by default a private temporary folder."""
    root_path: Annotated[str, AfterValidator(_check_root_path)] = ""
    """The prefix under which a proxy serves Braid, without a final slash."""

    @classmethod
    def from_environment(cls) -> Self:
        """Read the settings, or raise InvalidError with the name of the variable that is wrong."""
        try:
            return cls()
        except ValidationError as error:
            first = error.errors()[0]
            cause = first["msg"].removeprefix("Value error, ")
            raise InvalidError(f"BRAID_{str(first['loc'][0]).upper()}: {cause}") from None
