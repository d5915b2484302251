"""implicit behind FastAPI, as a site would put it together, beside a route that does nothing.

The same list is served in both of FastAPI's ways: from a thread pool, and on the event loop.
"""

import os
from pathlib import Path
from typing import Any

from fastapi import FastAPI
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse

folder = Path(os.environ["PEER_FOLDER"])
model = AlternatingLeastSquares.load(folder / "implicit.npz")
model.num_threads = 1
seen = sparse.load_npz(folder / "seen.npz")
app = FastAPI()


@app.get("/def/{user}", response_model=None)
def recommend(user: int, n: int = 10) -> dict[str, Any]:
    items, scores = model.recommend(user, seen[user], n)
    pairs = zip(items.tolist(), scores.tolist(), strict=True)
    return {"user": user, "items": [{"id": item, "score": score} for item, score in pairs]}


@app.get("/async/{user}", response_model=None)
async def recommend_on_the_event_loop(user: int, n: int = 10) -> dict[str, Any]:
    return recommend(user, n)


@app.get("/empty", response_model=None)
async def empty() -> dict[str, Any]:
    return {}
