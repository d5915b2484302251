"""The answer of `GET /admin/stats`: figures for each placement and variant."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Annotated, NamedTuple

from pydantic import Field
from typing_extensions import TypedDict

from braid.measurement.counting import Group
from braid.measurement.experiments import Arm, VariantLift, compare, split_warning
from braid.times import DAY, format_time


class Figures(TypedDict):
    lists: int
    users: Annotated[int | None, Field(description="Null for lists without a placement.")]
    clicks: int
    purchases: int
    value: float


class DayFigures(Figures):
    day: Annotated[str, Field(description="When the lists were served.", examples=["2026-01-15"])]


class StatisticsRow(Figures):
    placement: Annotated[str | None, Field(examples=["home"])]
    variant: Annotated[str | None, Field(examples=["b"])]
    days: Annotated[list[DayFigures], Field(description="Oldest first; only days with lists.")]
    share: Annotated[float | None, Field(description="Asked for in the running experiment.")]
    exposed: Annotated[int | None, Field(description="Its users in the running experiment.")]
    lift: VariantLift | None
    warning: Annotated[str | None, Field(description="If the split is not the one asked for.")]


class Statistics(TypedDict):
    stats: list[StatisticsRow]


class Measurements(NamedTuple):
    """What the database holds about lists."""

    by_group: Mapping[Group, Figures]
    users: Mapping[tuple[str, str], int]
    """The distinct users of each placement and variant."""
    arms: Mapping[str, Sequence[Arm]]
    """The variants of each stored placement, which has none unless it is an experiment."""


def statistics(measured: Measurements) -> Statistics:
    """Return a row for all that is stored or was served, by placement and then as declared."""
    days: dict[tuple[str, str], list[DayFigures]] = defaultdict(list)
    for placement, arms in measured.arms.items():
        for variant in [arm.name for arm in arms] or [""]:
            days[placement, variant] = []
    for group, figures in sorted(measured.by_group.items()):
        date = format_time(group.day * DAY).partition("T")[0]
        days[group.placement, group.variant].append({"day": date, **figures})

    rows = {key: _row(*key, days[key], measured.users.get(key, 0)) for key in days}
    for placement, arms in measured.arms.items():
        for arm in arms:
            row = rows[placement, arm.name]
            row["share"] = arm.share
            row["exposed"] = arm.users
            row["lift"] = None if arm is arms[0] else compare(arms[0], arm, len(arms))
            row["warning"] = split_warning(list(arms))
    return {"stats": sorted(rows.values(), key=lambda row: row["placement"] or "")}


def _row(placement: str, variant: str, days: list[DayFigures], users: int) -> StatisticsRow:
    return {
        "placement": placement or None,
        "variant": variant or None,
        "lists": sum(day["lists"] for day in days),
        "users": users if placement else None,
        "clicks": sum(day["clicks"] for day in days),
        "purchases": sum(day["purchases"] for day in days),
        "value": sum((day["value"] for day in days), 0.0),
        "days": days,
        "share": None,
        "exposed": None,
        "lift": None,
        "warning": None,
    }
