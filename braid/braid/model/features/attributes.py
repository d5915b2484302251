"""How much more than everyone the users with the same attributes like the item."""

from braid.arrays import Indices, Matrix
from braid.model.features.group import FeatureGroup
from braid.model.loaded_model import LoadedModel
from braid.model.user_state import UserState


def segments_of(model: LoadedModel, user: UserState) -> list[int]:
    """Return those of the user's segments that say anything about taste."""
    reranking = model.snapshot.reranking
    if not (reranking and reranking.segments and user.batch.attributes[0]):
        return []
    return reranking.segments.informative(user.batch("attributes").indices)


def _fill(model: LoadedModel, user: UserState, items: Indices, out: Matrix) -> None:
    # The list for a user of whom nothing else is known applies the lifts itself, and in full.
    segments = segments_of(model, user) if user.is_known else []
    table = model.reranking.segments
    out[0] = table.log_lifts(segments, items) if table and segments else 0


FEATURES = FeatureGroup(
    ("attribute lift",),
    _fill,
    increasing=("attribute lift",),
    default_weights={"attribute lift": 0.5},
    causes={"attribute lift": "attributes"},
    is_learnable=lambda reranking: reranking.segments is not None,
)
