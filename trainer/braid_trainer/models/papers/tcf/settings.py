"""The settings of the TCF family. A preset that lacks a source lacks its settings too."""

from pydantic import Field

from braid_trainer.models.settings import ModelSettings, Weight


class RatingSettings(ModelSettings):
    user_regularisation: Weight | None = Field(
        None, description="lambda_theta: how firmly user vectors are held to zero."
    )
    item_regularisation: Weight | None = Field(
        None,
        description="lambda_beta: how firmly item vectors are held to their codes, or to zero.",
    )
    user_bias_regularisation: Weight | None = Field(
        None, description="How firmly a user's bias is held to zero; a rating weighs 1."
    )
    item_bias_regularisation: Weight | None = Field(
        None,
        description="How firmly an item's bias is held to its code, or to zero; a rating weighs 1.",
    )


class EmbMfSettings(RatingSettings):
    click_weight: Weight | None = Field(
        None, description="lambda_S: the weight of a co-click entry; a rating has 1."
    )
    context_regularisation: Weight = Field(
        5, description="lambda_alpha: how firmly context vectors are held to zero."
    )


class CdlSettings(RatingSettings):
    vocabulary: int = Field(8000, ge=1, le=50_000, description="The most words and tags read.")
    hidden_layers: int = Field(1, ge=0, le=4, description="Layers between the text and its code.")
    hidden_units: int = Field(64, ge=1, le=512, description="Units in each of them.")
    corruption: float = Field(0.3, ge=0, le=0.9, description="The share of inputs masked.")
    pretraining_epochs: int = Field(5, ge=0, le=200, description="For each layer, on text alone.")
    learning_rate: float = Field(0.003, gt=0, le=0.1, description="Adam's, in joint training.")
    reconstruction_weight: Weight | None = Field(
        None, description="lambda_X: the weight of restoring the text."
    )
    network_regularisation: Weight = Field(
        10, description="lambda_W: how firmly the network's weights are held to zero."
    )


class TcfSettings(CdlSettings, EmbMfSettings):
    pass


PRESETS = {"tcf": TcfSettings, "cdl": CdlSettings, "emb-mf": EmbMfSettings}
