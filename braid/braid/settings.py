"""Settings, read from the environment variables that start with BRAID_."""

import os
from pathlib import Path
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from braid.errors import InvalidError
from braid.times import SECOND, parse_duration


def _usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    try:  # a container's share of the processor does not show in its affinity
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
    except (OSError, ValueError):
        return cores or 1
    return min(cores or 1, -(-quota // period))


def _interval(value: object) -> object:
    if not isinstance(value, str):
        return value
    return None if value.lower() == "off" else parse_duration(value) / SECOND


def _separate(value: object) -> object:
    if not isinstance(value, str):
        return value
    return [key.strip() for key in value.split(",") if key.strip()]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="BRAID_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    database_url: str = Field("sqlite:///braid.db", repr=False)
    admin_key: SecretStr | None = None
    api_key: Annotated[tuple[SecretStr, ...], NoDecode, BeforeValidator(_separate)] = ()
    """Each of them opens everything but /admin."""
    auth: bool = True
    model: str = "braid"
    retrain_every: Annotated[Annotated[float, Field(gt=0)] | None, BeforeValidator(_interval)] = (
        3_600.0
    )
    """In seconds; None for only when asked."""
    threads: int = Field(default_factory=_usable_cores, ge=1, le=1_024)
    ray_address: str | None = None
    cache_dir: Path | None = None
    """Where downloaded snapshots are kept; by default a private temporary folder."""

    @classmethod
    def from_environment(cls) -> Self:
        try:
            return cls()
        except ValidationError as error:
            first = error.errors()[0]
            cause = first["msg"].removeprefix("Value error, ")
            raise InvalidError(f"BRAID_{str(first['loc'][0]).upper()}: {cause}") from None
