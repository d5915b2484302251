"""RecTools' SASRec behind FastAPI, which keeps each visitor's clicks in memory only.

It runs in RecTools' own environment. The network is untrained, since the cost of a list does not
depend on its weights. A list is served in two ways: by RecTools' `recommend`, and by calling the
network directly with item vectors that were computed once.
"""

import os
from collections import defaultdict
from typing import Any

import pandas as pd
import torch
from fastapi import FastAPI
from pydantic import BaseModel
from rectools.dataset import Dataset
from rectools.models import SASRecModel

from benchmarks.sasrec import COMMON, SHORT_HISTORIES, new_trainer

LENGTH = 10


class Click(BaseModel):
    user: str
    item: str


def as_dataset(events: pd.DataFrame) -> Dataset:
    events = events.rename(columns={"user": "user_id", "item": "item_id"})
    moments = pd.to_datetime(events["timestamp"], unit="s")
    return Dataset.construct(events[["user_id", "item_id"]].assign(weight=1.0, datetime=moments))


torch.set_num_threads(1)
model = SASRecModel(**COMMON, **SHORT_HISTORIES, get_trainer_func=new_trainer)
stored = pd.read_csv(os.environ["PEER_EVENTS"], dtype={"user": str, "item": str})
model.fit_partial(as_dataset(stored), 0, 0)

network = model.torch_model.eval()
item_vectors = network.item_model.get_all_embeddings().detach()
item_ids = model.data_preparator.item_id_map.external_ids.tolist()
tokens = {item: token for token, item in enumerate(item_ids)}
sessions: dict[str, list[str]] = defaultdict(list)
app = FastAPI()


@app.post("/events", response_model=None)
async def click(event: Click) -> dict[str, int]:
    if event.item in tokens:
        sessions[event.user].append(event.item)
    return {"stored": 1}


@app.get("/recommend/{user}", response_model=None)
async def recommend(user: str) -> dict[str, Any]:
    if not (items := sessions[user]):
        return {"user": user, "items": []}
    events = pd.DataFrame({"user": user, "item": items, "timestamp": range(len(items))})
    listed = model.recommend([user], as_dataset(events), LENGTH, filter_viewed=True)
    return {"user": user, "items": listed[["item_id", "score"]].to_dict("records")}


@app.get("/network/{user}", response_model=None)
async def recommend_by_the_network(user: str) -> dict[str, Any]:
    latest = [tokens[item] for item in sessions[user][-model.session_max_len :]]
    padded = [0] * (model.session_max_len - len(latest)) + latest
    with torch.inference_mode():
        query = network.encode_sessions({"x": torch.tensor([padded])}, item_vectors)[0, -1]
        scores = item_vectors @ query
        scores[padded] = -torch.inf
        best = scores.topk(LENGTH)
    pairs = zip(best.indices.tolist(), best.values.tolist(), strict=True)
    items = [{"item_id": item_ids[token], "score": score} for token, score in pairs]
    return {"user": user, "items": items}


@app.get("/empty", response_model=None)
async def empty() -> dict[str, Any]:
    return {}
