"""The settings of the MR3 family. A preset that lacks a term lacks its settings too."""

from typing import Literal

from pydantic import Field

from braid_trainer.models.settings import ModelSettings, Weight


class PmfSettings(ModelSettings):
    regularisation: Weight | None = Field(
        None, description="lambda: how firmly P, Q and H are held to zero; a rating weighs 1."
    )
    user_bias_regularisation: Weight | None = Field(None, description="The same for users' biases.")
    item_bias_regularisation: Weight | None = Field(None, description="The same for items' biases.")


class SvdSettings(PmfSettings):
    implicit_regularisation: Weight | None = Field(None, description="The same for Y.")
    implicit_form: Literal["svd++", "fism"] = Field(
        "svd++", description="With fism, an item takes no part in explaining its own rating."
    )
    implicit_exponent: float = Field(
        0.5, ge=0, le=1, description="The sum of Y is divided by its length to this power."
    )


class HftSettings(PmfSettings):
    review_weight: Weight | None = Field(None, description="lambda_rev: the weight of a word.")
    most_sharpness: float = Field(10, ge=0.1, le=100, description="The bound on kappa.")
    vocabulary: int = Field(8000, ge=1, le=50_000, description="The most words and tags read.")


class LocabalSettings(PmfSettings):
    trust_weight: Weight | None = Field(None, description="lambda_rel: the weight of a trust link.")
    reputation: bool = Field(True, description="Weigh a user's ratings by their PageRank (W).")


class EsmfSettings(LocabalSettings):
    """Also weighs each link by its trust value (C)."""


class Mr3Settings(EsmfSettings, HftSettings):
    pass


class Mr3PlusSettings(Mr3Settings, SvdSettings):
    pass


PRESETS = {
    "mr3++": Mr3PlusSettings,
    "mr3": Mr3Settings,
    "esmf": EsmfSettings,
    "locabal": LocabalSettings,
    "hft": HftSettings,
    "svd++": SvdSettings,
    "pmf": PmfSettings,
}
