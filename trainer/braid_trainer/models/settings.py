"""The settings that every model takes. Each family's own are in its `settings` module."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

MAX_WEIGHT = 1e6

Weight = Annotated[float, Field(ge=1e-6, le=MAX_WEIGHT)]


class ModelSettings(BaseModel):
    """A setting that is given is used as given; None leaves it to the trainer."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    factors: int | None = Field(None, ge=1, le=512, description="Dimensions of a vector.")
    iterations: int | None = Field(None, ge=1, le=2000, description="Sweeps over the data.")
    seed: int = Field(0, ge=0, lt=2**32, description="The same seed gives the same model.")
