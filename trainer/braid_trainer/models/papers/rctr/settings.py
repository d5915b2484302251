"""The settings of the RCTR family. A preset that lacks a source lacks its settings too."""

from pydantic import Field

from braid_trainer.models.settings import ModelSettings, Weight


class WmfSettings(ModelSettings):
    unseen_confidence: float | None = Field(
        None, ge=1e-6, lt=1, description="b: the weight of a pair without feedback; a liking has 1."
    )
    user_regularisation: Weight | None = Field(
        None, description="lambda_u: how firmly user vectors are held to zero."
    )
    item_regularisation: Weight | None = Field(
        None, description="lambda_v: how firmly item vectors are held to their topics, or to zero."
    )


class CtrSettings(WmfSettings):
    vocabulary: int = Field(20_000, ge=1, le=50_000, description="The most words and tags read.")
    topic_smoothing: float = Field(
        0.05, ge=1e-4, le=100, description="The count that each text adds to every topic."
    )
    lda_iterations: int = Field(
        60, ge=1, le=2000, description="Gibbs sweeps of the LDA that the topics start from."
    )


class RctrSettings(CtrSettings):
    link_weight: Weight | None = Field(None, description="rho: the exponent of the link function.")
    relation_regularisation: Weight = Field(
        10, description="lambda_r: how firmly relational vectors are held to item vectors."
    )
    link_regularisation: Weight = Field(
        0.002, description="lambda_e, as a multiple of rho times the links for each topic."
    )
    non_links: int = Field(
        4, ge=0, le=20, description="Unlinked pairs drawn for each link; the paper has 0."
    )
    tied: bool = Field(False, description="Use the item vectors as relational vectors: s = v.")


PRESETS = {"rctr": RctrSettings, "ctr": CtrSettings, "wmf": WmfSettings}
