"""The server of the example storefront. It does the two things that need the API key.

It gives each visitor a token, and it tells Braid of orders with their value. The page does all the
rest through /braid.js. Run it with BRAID_API_KEY set, and BRAID_URL unless Braid is on port 8000.
"""

import json
import os
import secrets
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote
from urllib.request import ProxyHandler, Request, build_opener

import uvicorn
from fastapi import Cookie, FastAPI, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel


class OrderLine(BaseModel):
    item: str
    recommendation: str | None = None


def create_app(braid_url: str, api_key: str, braid_url_in_browsers: str) -> FastAPI:
    app = FastAPI(openapi_url=None)
    http = build_opener(ProxyHandler({}))

    def braid(path: str, body: object = None) -> Any:
        content = None if body is None else json.dumps(body).encode()
        headers = {"Authorization": f"Bearer {api_key}", "Content-Type": "application/json"}
        with http.open(Request(braid_url + path, content, headers), timeout=30) as answer:
            return json.load(answer)

    def user_of(visitor: str) -> str:
        # Anyone can set a cookie, so it must never be able to name one of the customers.
        return f"visitor-{visitor}"

    @app.get("/")
    def page() -> FileResponse:
        return FileResponse(Path(__file__).with_suffix(".html"))

    @app.post("/session")
    def session(response: Response, visitor: Annotated[str, Cookie()] = "") -> dict[str, str]:
        visitor = visitor or secrets.token_hex(12)
        response.set_cookie("visitor", visitor, max_age=365 * 86_400, httponly=True)
        token = braid("/tokens", {"user": user_of(visitor), "ttl": "1h"})["token"]
        return {"url": braid_url_in_browsers, "token": token}

    @app.post("/orders")
    def order(lines: list[OrderLine], visitor: Annotated[str, Cookie()]) -> dict[str, str]:
        number = secrets.token_hex(4)
        purchase = {"user": user_of(visitor), "type": "purchase", "id": number}

        events = []
        for line in lines:
            price = braid(f"/items/{quote(line.item, safe='')}")["attributes"].get("price")
            value = price if isinstance(price, int | float) else None
            events.append({**purchase, **line.model_dump(), "value": value})
        braid("/events", events)
        return {"number": number}

    return app


if __name__ == "__main__":
    url = os.environ.get("BRAID_URL", "http://localhost:8000")
    storefront = create_app(url, os.environ["BRAID_API_KEY"], braid_url_in_browsers=url)
    # Uvicorn prints this host, and to a browser 127.0.0.1 would be another origin.
    uvicorn.run(storefront, host="localhost", port=int(os.environ.get("PORT", 8080)))
