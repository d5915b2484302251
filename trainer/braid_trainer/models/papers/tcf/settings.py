"""The settings of the TCF family. A preset that lacks a source lacks its settings too."""

from pydantic import Field

from braid_trainer.models.settings import ModelSettings, Weight


class RatingSettings(ModelSettings):
    """The factorisation of ratings, which every preset has."""

    user_regularisation: Weight | None = Field(
        None, description="lambda_theta: the L2 penalty on user vectors."
    )
    item_regularisation: Weight | None = Field(
        None,
        description="lambda_beta: the L2 penalty on an item vector's distance from its code.",
    )
    user_bias_regularisation: Weight | None = Field(
        None, description="The L2 penalty on a user's bias, where a rating weighs 1."
    )
    item_bias_regularisation: Weight | None = Field(
        None,
        description="The L2 penalty on an item bias's distance from its code.",
    )


class EmbMfSettings(RatingSettings):
    """`emb-mf`, which also factorises the matrix of co-clicks."""

    click_weight: Weight | None = Field(
        None, description="lambda_S: the weight of a co-click entry; a rating has 1."
    )
    context_regularisation: Weight = Field(
        5, description="lambda_alpha: the L2 penalty on context vectors."
    )


class CdlSettings(RatingSettings):
    """Collaborative deep learning, which ties item vectors to an autoencoder of their text."""

    vocabulary: int = Field(
        8000, ge=1, le=50_000, description="The largest number of words and tags that are read."
    )
    hidden_layers: int = Field(
        1, ge=0, le=4, description="The number of layers between the text and its code."
    )
    hidden_units: int = Field(64, ge=1, le=512, description="The width of each hidden layer.")
    corruption: float = Field(
        0.3, ge=0, le=0.9, description="The share of the inputs that is masked."
    )
    pretraining_epochs: int = Field(
        5, ge=0, le=200, description="The epochs for which each layer is trained on text alone."
    )
    learning_rate: float = Field(
        0.003, gt=0, le=0.1, description="Adam's learning rate in joint training."
    )
    reconstruction_weight: Weight | None = Field(
        None, description="lambda_X: the weight of the reconstruction error."
    )
    network_regularisation: Weight = Field(
        10, description="lambda_W: the L2 penalty on the network's weights."
    )


class TcfSettings(CdlSettings, EmbMfSettings):
    """Textual co-factorisation, which has both co-clicks and text."""


PRESETS = {"tcf": TcfSettings, "cdl": CdlSettings, "emb-mf": EmbMfSettings}
