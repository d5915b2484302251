"""Placements and their statistics. These routes need the admin key."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Path, Query, Response
from pydantic import Field
from pydantic_core import from_json, to_json
from typing_extensions import TypedDict

from braid.errors import InvalidError
from braid.lists.placements import Placement
from braid.measurement.statistics import Statistics, statistics
from braid.records import PlacementName, Time
from braid.store import writes
from braid_service.access.callers import Role
from braid_service.protocol.lean_route import Strict, routes_open_to
from braid_service.routes.records import Deleted
from braid_service.service import CurrentService

router = APIRouter(prefix="/admin", route_class=routes_open_to(Role.ADMIN), tags=["Placements"])

Name = Annotated[PlacementName, Path(examples=["home"])]
NamedPlacement = Annotated[
    dict[str, Any],
    Field(description="A placement as it was given, with its `name`."),
]

_EXAMPLE = {"n": 6, "variants": {"a": {"share": 0.5}, "b": {"share": 0.5, "kind": "trending"}}}


class AllPlacements(TypedDict):
    placements: list[NamedPlacement]


class WhichStatistics(Strict):
    placement: PlacementName | None = None
    since: Time | None = Field(None, description="Only the lists from this day on, in UTC.")


@router.get("/placements", response_model=AllPlacements)
async def list_placements(service: CurrentService) -> Response:
    """Every placement, in the order of their names."""
    await service.follower.current()
    stored = service.follower.placements.by_name.values()
    return _response({"placements": [_named(one.name, one.placement) for one in stored]})


@router.get("/placements/{name}", response_model=NamedPlacement)
async def read_placement(service: CurrentService, name: Name) -> Response:
    """The placement as it was given."""
    await service.follower.current()
    return _response(_named(name, service.follower.placements.get(name).placement))


@router.put("/placements/{name}", response_model=NamedPlacement)
async def store_placement(
    service: CurrentService, name: Name, body: Annotated[Placement, Body(examples=[_EXAMPLE])]
) -> Response:
    """Add or replace a placement. A change to its `variants` starts its experiment afresh."""
    if body.name not in (None, name):
        raise InvalidError(f"name: the body says {body.name!r}, but the path says {name!r}")
    for query in (body, *body.variants.values()):
        if query.model is not None:
            service.models.validate(query.model, {})

    await service.writer.write(writes.PutPlacements({name: body}))
    return _response(_named(name, body))


@router.delete("/placements/{name}")
async def delete_placement(service: CurrentService, name: Name) -> Deleted:
    """Remove a placement and end its experiment. Its statistics stay."""
    return {"deleted": await service.writer.write(writes.DeletePlacement(name))}


@router.get("/stats")
async def read_statistics(
    service: CurrentService, query: Annotated[WhichStatistics, Query()]
) -> Statistics:
    """Lists, users, clicks, purchases and money for each placement and variant, and their lifts."""
    await service.counts.wait_for_all_workers()
    return statistics(await service.ask(service.store.measurements, query.placement, query.since))


def _named(name: str, placement: Placement) -> NamedPlacement:
    return {"name": name, **from_json(placement.text)}


def _response(answer: object) -> Response:
    # An id may have been given as an integer of any size, which orjson would refuse.
    return Response(to_json(answer), media_type="application/json")
