"""Predictions and lists, all answered from memory."""

import asyncio
from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Body, Path, Query
from pydantic import Field
from typing_extensions import TypedDict

from braid import answer_fields
from braid.lists import answers
from braid.lists.drafts import DRAFT_ID
from braid.lists.options import (
    MAX_IDS,
    Draft,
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
from braid_service.access import token_limits
from braid_service.access.callers import CurrentCaller, Role, open_to
from braid_service.list_request import ListRequest, ServedList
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
    pairs: list[Pair] = Field(max_length=MAX_IDS, fail_fast=True)


class AudienceOptions(OfModel):
    n: Length = Field(10, description="How many users.")


class DraftAudienceOptions(AudienceOptions):
    item: Draft


class TopicOptions(OfModel):
    user: Id | None = Field(None, description="Only this user's leading topics.")
    item: Id | None = Field(None, description="Only this item's leading topics.")


class Recommendations(ServedList):
    user: answer_fields.UserId | None


class SimilarItems(ServedList):
    item: answers.SubjectId


class Page(TypedDict):
    rows: Sequence[ServedList]


@router.get("/recommend/{user:id}")
@open_to(Role.TOKEN)
async def recommend(
    service: CurrentService,
    caller: CurrentCaller,
    user: UserId,
    query: Annotated[ListOptions, Query()],
) -> Recommendations:
    """The best items for a user. One of whom nothing is known gets what is popular."""
    request = ListRequest(service, caller, await service.follower.current(), user)
    return {"user": user, **await request.list("personal", query)}


@router.get("/predict")
@open_to(Role.TOKEN)
async def predict(
    service: CurrentService, caller: CurrentCaller, query: Annotated[PairOptions, Query()]
) -> answers.Prediction:
    """The expected rating and the score of one item for one user."""
    recommender = await service.follower.current()
    if caller.is_token:
        token_limits.check_user(caller, query.user)
        token_limits.check_listed(recommender, query.item)
    return recommender.predict(query.user, query.item, query.model)


@router.get("/similar/{item:id}")
@open_to(Role.TOKEN)
async def similar(
    service: CurrentService,
    caller: CurrentCaller,
    item: ItemId,
    query: Annotated[UserOptions, Query()],
) -> SimilarItems:
    """The items most like this one, even if it was posted a moment ago."""
    request = ListRequest(service, caller, await service.follower.current(), query.user)
    return {"item": item, **await request.list("similar", query, items=[item])}


@router.post("/similar")
async def similar_to_draft(
    service: CurrentService,
    caller: CurrentCaller,
    body: Annotated[DraftOptions, Body(examples=[{"item": {"title": "Rye at Home"}, "n": 5}])],
) -> SimilarItems:
    """The items most like a draft, which is not stored."""
    recommender = await service.follower.copy()
    request = ListRequest(service, caller, recommender, body.user)
    source, _, options = request.plan(body)
    await asyncio.to_thread(recommender.add_draft, options.item, options.model)
    answer = await in_turns(recommender.similar_to_draft_steps(options))
    return {"item": answer["item"], **request.served(answer, source)}


@router.get("/together")
@open_to(Role.TOKEN)
async def together(
    service: CurrentService, caller: CurrentCaller, query: Annotated[TogetherOptions, Query()]
) -> ServedList:
    """What goes with these items in one order or visit: for a product's page, or a cart."""
    request = ListRequest(service, caller, await service.follower.current(), query.user)
    return await request.list("together", query, items=query.item)


@router.get("/trending")
@open_to(Role.TOKEN)
async def trending(
    service: CurrentService, caller: CurrentCaller, query: Annotated[TrendingOptions, Query()]
) -> ServedList:
    """What is chosen most just now, or within a `window`."""
    request = ListRequest(service, caller, await service.follower.current(), query.user)
    return await request.list("trending", query, window=query.window)


@router.post("/recommend")
@open_to(Role.TOKEN)
async def recommend_in_context(
    service: CurrentService,
    caller: CurrentCaller,
    body: Annotated[
        RecommendRequest, Body(examples=[{"history": [{"item": "sourdough"}], "n": 5}])
    ],
) -> Recommendations:
    """A list for an anonymous visitor, with events that are not stored, or from `candidates`."""
    request = ListRequest(service, caller, await service.follower.current(), body.user)
    return {"user": body.user, **await request.list("personal", body, history=body.history)}


@router.post("/page")
@open_to(Role.TOKEN)
async def page(
    service: CurrentService,
    caller: CurrentCaller,
    body: Annotated[
        PageRequest, Body(examples=[{"user": "reader-7", "rows": [{"n": 5}, {"kind": "trending"}]}])
    ],
) -> Page:
    """Several lists with no item twice. An earlier row has first pick."""
    request = ListRequest(service, caller, await service.follower.current(), body.user)
    return {"rows": await request.page(body.rows, body.history)}


@router.post("/predict")
@open_to(Role.TOKEN)
async def predict_many(
    service: CurrentService, caller: CurrentCaller, body: Pairs
) -> answers.Predictions:
    """A prediction for each pair, in order. An unknown item's has the `mode` `unknown`."""
    pairs = [(pair.user, pair.item) for pair in body.pairs]
    for user in {user for user, _ in pairs}:
        token_limits.check_user(caller, user)

    recommender = await service.follower.current()
    predictions = await in_turns(recommender.prediction_steps(pairs, body.model))
    if caller.is_token:
        token_limits.redact_predictions(predictions, recommender)
    return {"predictions": predictions}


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
    recommender = await service.follower.copy()
    await asyncio.to_thread(recommender.add_draft, body.item, body.model)
    answer = await in_turns(recommender.audience_steps(DRAFT_ID, body.n, body.model))
    return {**answer, "item": body.item.id}


@router.get("/topics")
async def topics(
    service: CurrentService, query: Annotated[TopicOptions, Query()]
) -> answers.Topics:
    """A topic model's topics by their top words, or a user's or an item's leading ones."""
    return (await service.follower.current()).topics(query.model, query.user, query.item)
