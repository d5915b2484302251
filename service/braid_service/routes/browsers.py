"""What a page or an app needs in order to call Braid itself: a token, and the script."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Body, Response
from pydantic import Field, PlainValidator
from typing_extensions import TypedDict

from braid.answer_fields import Timestamp
from braid.records import Id
from braid.times import SECOND, format_time, parse_duration
from braid_service.access.callers import CurrentCaller, Role, open_to
from braid_service.access.tokens import issue_token
from braid_service.protocol.lean_route import Strict, routes_open_to

router = APIRouter(route_class=routes_open_to(Role.API_KEY), tags=["Browsers"])

DEFAULT_TTL_SECONDS = 3_600
MAX_TTL_SECONDS = 86_400

_SCRIPT = Path(__file__).parents[1] / "braid.js"
_SCRIPT_HEADERS = {"Cache-Control": "public, max-age=3600", "X-Content-Type-Options": "nosniff"}


def _parse_ttl(value: object) -> float:
    if isinstance(value, str):
        value = int(value) if value.isdecimal() else parse_duration(value) / SECOND
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise ValueError("give seconds, or a duration such as 1h")
    if not 1 <= value <= MAX_TTL_SECONDS:
        raise ValueError(f"a token lasts from 1 to {MAX_TTL_SECONDS:,} seconds")
    return value


class TokenRequest(Strict):
    user: Id | None = Field(None, description="Without it, only lists that name no user open.")
    ttl: Annotated[float, PlainValidator(_parse_ttl, json_schema_input_type=float | str)] = Field(
        DEFAULT_TTL_SECONDS, description="Seconds, or a duration such as `1h`; at most a day."
    )


class IssuedToken(TypedDict):
    token: str
    expires: Timestamp


@router.post("/tokens")
async def create_token(
    caller: CurrentCaller,
    body: Annotated[TokenRequest, Body(examples=[{"user": "reader-7", "ttl": "1h"}])],
) -> IssuedToken:
    """A token that opens one user's lists and predictions, and the posting of their events."""
    token = issue_token(caller, body.user, body.ttl)
    return {"token": token.text, "expires": format_time(token.expires * SECOND)}


@router.get("/braid.js", include_in_schema=False)
@open_to(Role.ANYONE)
async def script() -> Response:
    return Response(_SCRIPT.read_bytes(), media_type="text/javascript", headers=_SCRIPT_HEADERS)
