"""An experiment's results: each variant's lift over the first, and a verdict in plain words."""

from collections.abc import Mapping
from typing import Annotated, Literal, NamedTuple

from pydantic import Field
from typing_extensions import TypedDict

from braid.measurement.intervals import Sample, is_split_wrong, lift

ERROR_RATE = 0.05
"""The chance that an experiment of equal variants ever names a winner is at most this."""
VALUE = "value"
"""The goal that is money. Any other goal is an event type."""

Outcome = Literal["better", "worse", "undecided"]
_OUTCOMES: dict[int, Outcome] = {1: "better", -1: "worse", 0: "undecided"}


class GoalLift(TypedDict):
    goal: Annotated[str, Field(description="`value`, or an event type.", examples=["purchase"])]
    mean: Annotated[float, Field(description="For each user of this variant.")]
    baseline: Annotated[float, Field(description="For each user of the first variant.")]
    estimate: Annotated[float | None, Field(description="0.1 is 10% more.", examples=[0.1])]
    low: Annotated[float | None, Field(description="Null while there are too few users.")]
    high: Annotated[float | None, Field(description="Null while it is unbounded.")]
    outcome: Outcome


class VariantLift(GoalLift):
    """The first goal that is decided, or else the first that anyone has reached."""

    over: Annotated[str, Field(description="The first variant.", examples=["a"])]
    winner: Annotated[str | None, Field(description="Of these two variants.")]
    verdict: str
    goals: list[GoalLift]


class Arm(NamedTuple):
    """One variant of an experiment, and what its users did."""

    name: str
    share: float
    users: int
    samples: Mapping[str, Sample]
    """One for each goal, the most important first."""


def compare(control: Arm, arm: Arm, variant_count: int) -> VariantLift:
    """Return one variant's lift over the first, in an experiment of so many variants."""
    error_rate = ERROR_RATE / ((variant_count - 1) * len(arm.samples))
    goals = [
        _goal_lift(goal, control.samples[goal], sample, error_rate)
        for goal, sample in arm.samples.items()
    ]
    decided = [goal for goal in goals if goal["outcome"] != "undecided"]
    reached = [goal for goal in goals if goal["mean"] or goal["baseline"]]
    leading = (decided or reached or goals)[0]

    winner = {"better": arm.name, "worse": control.name}.get(leading["outcome"])
    verdict = _verdict(leading, arm.name, control.name)
    return {**leading, "over": control.name, "winner": winner, "verdict": verdict, "goals": goals}


def split_warning(arms: list[Arm]) -> str | None:
    """Return a warning if the users are not split as was asked."""
    users = [arm.users for arm in arms]
    if not is_split_wrong(users, [arm.share for arm in arms]):
        return None

    found = ", ".join(
        f"{arm.name} has {arm.users / sum(users):.1%} of the users, not {arm.share:.1%}"
        for arm in arms
    )
    return (
        f"The split is not the one asked for: {found}. Do not trust the lift until you know why; "
        "one variant's requests may be failing."
    )


def _goal_lift(goal: str, control: Sample, variant: Sample, error_rate: float) -> GoalLift:
    found = lift(control, variant, error_rate)
    return {
        "goal": goal,
        "mean": variant.mean,
        "baseline": control.mean,
        "estimate": found.estimate,
        "low": found.low,
        "high": found.high,
        "outcome": _OUTCOMES[found.sign],
    }


def _verdict(found: GoalLift, variant: str, control: str) -> str:
    measure = "value" if found["goal"] == VALUE else f"{found['goal']} events"
    low = found["low"]
    high = found["high"]

    interval = ""
    if low is not None and high is not None:
        interval = f" The lift in {measure} is between {low:+.0%} and {high:+.0%}."
    elif low is not None and low > -1:
        interval = f" The lift in {measure} is at least {low:+.0%}."

    if found["outcome"] == "undecided":
        return f"It is too early to tell {variant} from {control}.{interval}"
    amount = "more" if found["outcome"] == "better" else "less" if measure == VALUE else "fewer"
    return (
        f"{variant} is {found['outcome']} than {control}: "
        f"it brings {amount} {measure} per user.{interval}"
    )
