"""The sequence model's score for the item to come next."""

from braid.arrays import Indices, Matrix, Vector
from braid.kernels.item_rows import biased_products
from braid.model.features.group import FeatureGroup
from braid.model.loaded_model import LoadedModel
from braid.model.snapshot import Reranking
from braid.model.user_state import UserState


def sequence_query(model: LoadedModel, user: UserState) -> Vector:
    """Return the sequence model's query after the user's timeline."""
    return user.derived(_encode, model)


def _encode(model: LoadedModel, user: UserState) -> Vector:
    items, event_types, times = model.timeline(user)
    latest = slice(-model.sequence.max_history, None)
    vectors = model.items.tables["sequence"].take(items[latest])
    return model.sequence.encode(vectors, event_types[latest], times[latest])


def _fill(model: LoadedModel, user: UserState, items: Indices, out: Matrix) -> None:
    query = sequence_query(model, user)
    biases = model.sequence.item_bias, model.sequence.new_item_bias
    biased_products(*model.items.tables["sequence"], items, query, *biases, out)


def _has_sequence_model(reranking: Reranking) -> bool:
    return reranking.temporal is not None and reranking.temporal.sequence is not None


FEATURES = FeatureGroup(
    ("sequence logit", "sequence product"),
    _fill,
    increasing=("sequence product",),
    default_weights={"sequence logit": 0.5},
    causes={"sequence logit": "taste"},
    is_learnable=_has_sequence_model,
)
