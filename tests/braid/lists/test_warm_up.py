import gc
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from random import Random

from numba.core.dispatcher import Dispatcher

from braid.lists.options import DraftOptions, ListQuery, RecommendRequest
from braid.lists.recommender import Recommender
from braid.lists.warm_up import warm_up
from braid.live.state import State
from braid.model import format
from braid.steps import finish
from braid_trainer import models
from braid_trainer.executor import threads
from braid_trainer.models.contract import Run
from braid_trainer.training_set import TrainingSet
from tests.ledger import Ledger, write_at_random


def records():
    random = Random(0)
    ledger = Ledger()
    for _ in range(300):
        write_at_random(ledger, random, 0, items=25)
    return random, ledger


def compiled():
    kernels = (one for one in gc.get_objects() if type(one).__base__ is Dispatcher)
    return {f"{kernel.__name__}{types}" for kernel in kernels for types in kernel.signatures}


def serve(path):
    """Return the kernels that were compiled after the warm-up, and those during it."""
    random, ledger = records()
    live = Recommender(State(ledger.training_data()))
    live.activate("braid", 1, format.read(path))
    warm_up(live)
    warmed = compiled()
    for step in range(60):
        write_at_random(ledger, random, 0, users=14)
        live.apply(ledger.changes())
        user = f"u{step % 15}"
        item = random.choice(list(live.state.catalogue.keys))
        for options in [
            {},
            {"history": [{"item": item}], "diversity": 1},
            {"candidates": [item]},
            {"boost_tag": ["red:2"], "cap": ["lang:1"], "pin": [f"{item}:2"], "diversity": 1},
        ]:
            live.recommend(user, RecommendRequest(explain=True, **options))
        for kind in ["similar", "together", "trending"]:
            live.answer(ListQuery(kind=kind, item=item, window="7d"), user)
        live.answer(ListQuery(kind="trending"))
        request = DraftOptions(item={"title": "A", "links": [item]})
        twin = finish(live.copy_steps())
        twin.add_draft(request.item, None)
        finish(twin.similar_to_draft_steps(request))
        live.predict(user, item)
        live.audience(item, 2)
    return compiled() - warmed, warmed


def test_after_a_warm_up_no_write_or_request_compiles_anything(tmp_path):
    data = TrainingSet.of(records()[1].training_data())
    path = tmp_path / "snapshot"
    with threads(1) as executor, path.open("wb") as file:
        fitted = models.fit("braid", data, models.parse_settings("braid", {}), Run(executor, None))
        format.write(fitted.snapshot, file)
    # In a new process, where no other test has compiled anything.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        late, warmed = pool.submit(serve, path).result()
    assert warmed
    assert not late
