"""The stage of a list that follows scoring: which candidates go on the page, and in what order."""

from braid.arrays import Indices, Vector
from braid.lists import diversity
from braid.lists.context import Context
from braid.lists.query import Query


def pool_size(query: Query) -> int:
    """Return how many of the best items the rules need to choose from."""
    options = query.options
    return options.n + diversity.SPARE_ITEMS if options.diversity else options.n


def arrange(
    query: Query, context: Context, candidates: Indices, scores: Vector
) -> tuple[Indices, Vector]:
    """Return the items of the page in order, and their scores."""
    options = query.options
    order = (-scores).argsort(kind="stable")[: pool_size(query)]
    if options.diversity and len(order):
        picks = diversity.varied_order(
            context, candidates[order], scores[order], options.diversity, options.n
        )
        order = order[picks]
    return candidates[order], scores[order]
