"""The default model's settings. None needs giving: each is chosen on validation data."""

from typing import Annotated

from pydantic import Field

from braid_trainer.models.settings import ModelSettings

Strength = Annotated[float, Field(ge=1e-3, le=1e5)]
Weight = Annotated[float, Field(ge=0, le=1e3)]
Power = Annotated[float, Field(ge=0, le=1)]


class DefaultSettings(ModelSettings):
    """`factors` and `iterations` are the ranking head's."""

    confidence: Strength | None = Field(None, description="How much a liking outweighs silence.")
    regularisation: Strength | None = Field(None, description="The pull of each vector to zero.")
    content: Strength | None = Field(None, description="The confidence of content and trust.")
    user_damping: Power | None = Field(None, description="How much less keen users' likings count.")
    item_damping: Power | None = Field(None, description="The same for likings of popular items.")
    contrast: Power | None = Field(None, description="How much a rating adds to a mere choice.")
    title: Weight | None = Field(None, description="The weight of titles in the ranking factors.")
    text: Weight | None = Field(None, description="The weight of text in the ranking factors.")
    tags: Weight | None = Field(None, description="The weight of tags in them.")
    links: Weight | None = Field(None, description="The weight of links in them.")
    vectors: Weight | None = Field(None, description="The weight of items' vectors in them.")
    reviews: Weight | None = Field(None, description="The weight of reviews in them.")
    trust: Weight | None = Field(None, description="The weight of trust in them.")
    sequence: bool = Field(True, description="Try the sequence model, where events are dated.")
    rating_factors: int | None = Field(None, ge=1, le=64, description="Of the rating head.")
    rating_iterations: int | None = Field(None, ge=1, le=2000, description="Its Gibbs sweeps.")


PRESETS = {"braid": DefaultSettings}
