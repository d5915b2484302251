"""The settings that every model takes. Each family adds its own in its `settings` module."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

MIN_WEIGHT = 1e-6
MAX_WEIGHT = 1e6

Weight = Annotated[float, Field(ge=MIN_WEIGHT, le=MAX_WEIGHT)]
"""The weight of one term in an objective, such as a regularisation."""


class ModelSettings(BaseModel):
    """A setting that has a value is used as it is. One that is None is chosen by the trainer."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    factors: int | None = Field(
        None, ge=1, le=512, description="The number of dimensions of a user's or an item's vector."
    )
    iterations: int | None = Field(
        None, ge=1, le=2000, description="The number of sweeps over the data."
    )
    seed: int = Field(0, ge=0, lt=2**32, description="The same seed gives the same model.")
