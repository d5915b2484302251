"""Predictions and lists, all answered from memory."""

from typing import Annotated

from fastapi import APIRouter, Body, Path, Query
from pydantic import Field

from braid.lists import answers
from braid.lists.drafts import Draft
from braid.lists.options import (
    IDS,
    DraftOptions,
    Length,
    ListOptions,
    PageRequest,
    RecommendRequest,
    TogetherOptions,
    TrendingOptions,
    UserOptions,
)
from braid.records import Id, Label
from braid_service.access.callers import Role
from braid_service.protocol.lean_route import Strict, routes_open_to
from braid_service.protocol.turns import in_turns
from braid_service.service import CurrentService

router = APIRouter(route_class=routes_open_to(Role.API_KEY), tags=["Recommendations"])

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


class DraftAudienceOptions(AudienceOptions):
    item: Draft


class TopicOptions(OfModel):
    user: Id | None = Field(None, description="Only this user's leading topics.")
    item: Id | None = Field(None, description="Only this item's leading topics.")


@router.get("/recommend/{user:id}")
async def recommend(
    service: CurrentService, user: UserId, query: Annotated[ListOptions, Query()]
) -> answers.Recommendations:
    """The best items for a user. One of whom nothing is known gets what is popular."""
    recommender = await service.follower.current()
    keyed = recommender.query("personal", query, user)
    answer = await in_turns(recommender.list_steps(keyed))
    return {"user": user, **answer}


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
    recommender = await service.follower.current()
    keyed = recommender.query("similar", query, query.user, items=[item])
    answer = await in_turns(recommender.list_steps(keyed))
    return {"item": item, **answer}


@router.post("/similar")
async def similar_to_draft(
    service: CurrentService,
    body: Annotated[DraftOptions, Body(examples=[{"item": {"title": "Rye at Home"}, "n": 5}])],
) -> answers.SimilarItems:
    """The items most like a draft, which is not stored."""
    recommender = await service.follower.current()
    return await in_turns(recommender.similar_to_draft_steps(body))


@router.get("/together")
async def together(
    service: CurrentService, query: Annotated[TogetherOptions, Query()]
) -> answers.ItemList:
    """What goes with these items in one order or visit: for a product's page, or a cart."""
    recommender = await service.follower.current()
    keyed = recommender.query("together", query, query.user, items=query.item)
    return await in_turns(recommender.list_steps(keyed))


@router.get("/trending")
async def trending(
    service: CurrentService, query: Annotated[TrendingOptions, Query()]
) -> answers.ItemList:
    """What is chosen most just now, or within a `window`."""
    recommender = await service.follower.current()
    keyed = recommender.query("trending", query, query.user, window=query.window)
    return await in_turns(recommender.list_steps(keyed))


@router.post("/recommend")
async def recommend_in_context(
    service: CurrentService,
    body: Annotated[
        RecommendRequest, Body(examples=[{"history": [{"item": "sourdough"}], "n": 5}])
    ],
) -> answers.Recommendations:
    """A list for an anonymous visitor, with events that are not stored, or from `candidates`."""
    recommender = await service.follower.current()
    keyed = recommender.query("personal", body, body.user, body.history)
    answer = await in_turns(recommender.list_steps(keyed))
    return {"user": body.user, **answer}


@router.post("/page")
async def page(
    service: CurrentService,
    body: Annotated[
        PageRequest, Body(examples=[{"user": "reader-7", "rows": [{"n": 5}, {"kind": "trending"}]}])
    ],
) -> answers.Page:
    """Several lists with no item twice. An earlier row has first pick."""
    recommender = await service.follower.current()
    return {"rows": await in_turns(recommender.page_steps(body.rows, body.user, body.history))}


@router.post("/predict")
async def predict_many(service: CurrentService, body: Pairs) -> answers.Predictions:
    """A prediction for each pair, in order. An unknown item's has the `mode` `unknown`."""
    recommender = await service.follower.current()
    pairs = [(pair.user, pair.item) for pair in body.pairs]
    return {"predictions": await in_turns(recommender.prediction_steps(pairs, body.model))}


@router.get("/audience/{item:id}")
async def audience(
    service: CurrentService, item: ItemId, query: Annotated[AudienceOptions, Query()]
) -> answers.Audience:
    """The users to tell about an item."""
    recommender = await service.follower.current()
    return await in_turns(recommender.audience_steps(item, query.n, query.model))


@router.post("/audience")
async def audience_of_draft(
    service: CurrentService,
    body: Annotated[DraftAudienceOptions, Body(examples=[{"item": {"title": "Rye at Home"}}])],
) -> answers.Audience:
    """The users to tell about a draft, which is not stored."""
    recommender = await service.follower.current()
    return await in_turns(recommender.draft_audience_steps(body.item, body.n, body.model))


@router.get("/topics")
async def topics(
    service: CurrentService, query: Annotated[TopicOptions, Query()]
) -> answers.Topics:
    """A topic model's topics by their top words, or a user's or an item's leading ones."""
    return (await service.follower.current()).topics(query.model, query.user, query.item)
