"""The settings of the RCTR family. A preset that lacks a source lacks its settings too."""

from pydantic import Field

from braid_trainer.models.settings import ModelSettings, Weight


class WmfSettings(ModelSettings):
    """Weighted matrix factorisation of implicit feedback."""

    unseen_confidence: float | None = Field(
        None,
        ge=1e-6,
        lt=1,
        description="b: the weight of a pair without feedback, where a positive pair has 1.",
    )
    user_regularisation: Weight | None = Field(
        None, description="lambda_u: the L2 penalty on user vectors."
    )
    item_regularisation: Weight | None = Field(
        None, description="lambda_v: the L2 penalty on an item vector's distance from its topics."
    )


class CtrSettings(WmfSettings):
    """Collaborative topic regression, which adds the items' text."""

    vocabulary: int = Field(
        20_000, ge=1, le=50_000, description="The largest number of words and tags that are read."
    )
    topic_smoothing: float = Field(
        0.05, ge=1e-4, le=100, description="The count that each text adds to every topic."
    )
    lda_iterations: int = Field(
        60, ge=1, le=2000, description="The Gibbs sweeps of the LDA that the topics start from."
    )


class RctrSettings(CtrSettings):
    """Relational collaborative topic regression, which adds links between items."""

    link_weight: Weight | None = Field(None, description="rho: the exponent of the link function.")
    relation_regularisation: Weight = Field(
        10, description="lambda_r: the L2 penalty on s - v, the relational less the item vector."
    )
    link_regularisation: Weight = Field(
        0.002, description="lambda_e, as a multiple of rho times the links for each topic."
    )
    non_links: int = Field(
        4,
        ge=0,
        le=20,
        description="The number of non-links sampled for each link. The paper has 0.",
    )
    tied: bool = Field(False, description="Use the item vectors as relational vectors: s = v.")


PRESETS = {"rctr": RctrSettings, "ctr": CtrSettings, "wmf": WmfSettings}
