"""The settings of the MR3 family. A preset that lacks a term lacks its settings too."""

from typing import Literal

from pydantic import Field

from braid_trainer.models.settings import ModelSettings, Weight


class PmfSettings(ModelSettings):
    """Probabilistic matrix factorisation, with biases."""

    regularisation: Weight | None = Field(
        None, description="lambda: the L2 penalty on P, Q and H, where a rating weighs 1."
    )
    user_bias_regularisation: Weight | None = Field(
        None, description="The L2 penalty on users' biases."
    )
    item_bias_regularisation: Weight | None = Field(
        None, description="The L2 penalty on items' biases."
    )


class SvdSettings(PmfSettings):
    """SVD++, which adds which items each user rated."""

    implicit_regularisation: Weight | None = Field(None, description="The L2 penalty on Y.")
    implicit_form: Literal["svd++", "fism"] = Field(
        "svd++", description="With fism, an item takes no part in explaining its own rating."
    )
    implicit_exponent: float = Field(
        0.5, ge=0, le=1, description="The sum of Y is divided by its length to this power."
    )


class HftSettings(PmfSettings):
    """Hidden factors as topics, which ties the items' factors to the topics of their reviews."""

    review_weight: Weight | None = Field(None, description="lambda_rev: the weight of a word.")
    most_sharpness: float = Field(
        10,
        ge=0.1,
        le=100,
        description="The upper bound on kappa, which scales factors to the topics' logits.",
    )
    vocabulary: int = Field(
        8000, ge=1, le=50_000, description="The largest number of words and tags that are read."
    )


class LocabalSettings(PmfSettings):
    """LOCABAL, which adds trust links and weighs ratings by their users' reputation."""

    trust_weight: Weight | None = Field(None, description="lambda_rel: the weight of a trust link.")
    reputation: bool = Field(True, description="Weigh a user's ratings by their PageRank (W).")


class EsmfSettings(LocabalSettings):
    """eSMF, which is LOCABAL with each link weighted by its trust value (C)."""


class Mr3Settings(EsmfSettings, HftSettings):
    """MR3, which combines eSMF and HFT."""


class Mr3PlusSettings(Mr3Settings, SvdSettings):
    """MR3++, which combines MR3 and SVD++."""


PRESETS = {
    "mr3++": Mr3PlusSettings,
    "mr3": Mr3Settings,
    "esmf": EsmfSettings,
    "locabal": LocabalSettings,
    "hft": HftSettings,
    "svd++": SvdSettings,
    "pmf": PmfSettings,
}
