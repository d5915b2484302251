"""Predictions and lists, all answered from memory."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Body, Path, Query
from pydantic import Field

from braid.lists import answers
from braid.lists.options import (
    IDS,
    Length,
    ListOptions,
    RecommendRequest,
    TogetherOptions,
    TrendingOptions,
    UserOptions,
)
from braid.records import Id, Label
from braid_service.access.callers import Role
from braid_service.protocol.lean_route import Strict, routes_open_to
from braid_service.service import CurrentService

router = APIRouter(route_class=routes_open_to(Role.API_KEY), tags=["Recommendations"])

_STRETCH = 0.001  # seconds of a long answer after which other requests get a turn
_PAIRS_AT_ONCE = 25

UserId = Annotated[Id, Path(examples=["reader-7"])]
ItemId = Annotated[Id, Path(examples=["sourdough"])]


class OfModel(Strict):
    model: Label | None = Field(None, description="Another model than the default.")


class Pair(Strict):
    user: Id = Field(examples=["reader-7"])
    item: Id = Field(examples=["sourdough"])


class PairOptions(OfModel, Pair):
    pass


class Pairs(OfModel):
    pairs: list[Pair] = Field(max_length=IDS, fail_fast=True)


class AudienceOptions(OfModel):
    n: Length = Field(10, description="How many users.")


class TopicOptions(OfModel):
    user: Id | None = Field(None, description="Only this user's leading topics.")
    item: Id | None = Field(None, description="Only this item's leading topics.")


@router.get("/recommend/{user:id}")
async def recommend(
    service: CurrentService, user: UserId, query: Annotated[ListOptions, Query()]
) -> answers.Recommendations:
    """The best items for a user. One of whom nothing is known gets what is popular."""
    return (await service.follower.current()).recommend(user, query)


@router.get("/predict")
async def predict(
    service: CurrentService, query: Annotated[PairOptions, Query()]
) -> answers.Prediction:
    """The expected rating and the score of one item for one user."""
    return (await service.follower.current()).predict(query.user, query.item, query.model)


@router.get("/similar/{item:id}")
async def similar(
    service: CurrentService, item: ItemId, query: Annotated[UserOptions, Query()]
) -> answers.SimilarItems:
    """The items most like this one, even if it was posted a moment ago."""
    return (await service.follower.current()).similar(item, query, query.user)


@router.get("/together")
async def together(
    service: CurrentService, query: Annotated[TogetherOptions, Query()]
) -> answers.ItemList:
    """What goes with these items in one order or visit: for a product's page, or a cart."""
    return (await service.follower.current()).together(query.item, query, query.user)


@router.get("/trending")
async def trending(
    service: CurrentService, query: Annotated[TrendingOptions, Query()]
) -> answers.ItemList:
    """What is chosen most just now, or within a `window`."""
    return (await service.follower.current()).trending(query, query.user, query.window)


@router.post("/recommend")
async def recommend_in_context(
    service: CurrentService,
    body: Annotated[
        RecommendRequest, Body(examples=[{"history": [{"item": "sourdough"}], "n": 5}])
    ],
) -> answers.Recommendations:
    """A list for an anonymous visitor, with events that are not stored, or from `candidates`."""
    return (await service.follower.current()).recommend(body.user, body)


@router.post("/predict")
async def predict_many(service: CurrentService, body: Pairs) -> answers.Predictions:
    """A prediction for each pair, in order. An unknown item's has the `mode` `unknown`."""
    recommender, clock = await service.follower.current(), asyncio.get_running_loop().time
    predictions: list[answers.Prediction] = []
    rested = clock()
    for start in range(0, len(body.pairs), _PAIRS_AT_ONCE):
        pairs = [(pair.user, pair.item) for pair in body.pairs[start : start + _PAIRS_AT_ONCE]]
        predictions += recommender.predictions(pairs, body.model)
        if clock() - rested >= _STRETCH:
            await asyncio.sleep(0)
            rested = clock()
    return {"predictions": predictions}


@router.get("/audience/{item:id}")
async def audience(
    service: CurrentService, item: ItemId, query: Annotated[AudienceOptions, Query()]
) -> answers.Audience:
    """The users to tell about an item."""
    return (await service.follower.current()).audience(item, query.n, query.model)


@router.get("/topics")
async def topics(
    service: CurrentService, query: Annotated[TopicOptions, Query()]
) -> answers.Topics:
    """A topic model's topics by their top words, or a user's or an item's leading ones."""
    return (await service.follower.current()).topics(query.model, query.user, query.item)
