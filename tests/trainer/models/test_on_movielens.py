"""What a person who knows the films would expect of the default model."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.public_data import EVENT_TYPES, data_set
from braid.changes import EVENT, Changes, StoredItem
from braid.lists.options import ListOptions
from braid.lists.recommender import Recommender
from braid.live.state import State
from braid_trainer import models
from braid_trainer.executor import SERIAL
from braid_trainer.models.contract import Run
from braid_trainer.training_set import TrainingSet

LIKED = ("Pinocchio (1940)", "Cinderella (1950)", "Dumbo (1941)", "Bambi (1942)")
NEW_FILMS = {
    "puppy": ("A little puppy and a fairy help a princess find her way home", "Animation|Children"),
    "cellar": ("A killer stalks and murders teenagers in a haunted cellar", "Horror|Thriller"),
}


@pytest.mark.usefixtures("public_data")
def test_a_new_fan_of_childrens_films_gets_more_of_them_old_and_new():
    films = data_set("movielens-small")
    records = Changes(1, EVENT_TYPES, dict(enumerate(films.users)), films.items, films.events)
    settings = models.parse_settings("braid", {"factors": 64, "rating_iterations": 8})
    fitted = models.fit("braid", TrainingSet.of(records), settings, Run(SERIAL, None))
    recommender = Recommender(State(records))
    recommender.activate("braid", 1, fitted.snapshot)

    fan, rating = len(films.users), EVENT_TYPES["rating"].key
    events = [(fan, film.key, 0, rating, 5, 1) for film in films.items if film.title in LIKED]
    assert len(events) == len(LIKED)
    posted = [
        StoredItem(key, name, text=plot, tags=genres.split("|"))
        for key, (name, (plot, genres)) in enumerate(NEW_FILMS.items(), len(films.items))
    ]
    recommender.apply(
        replace(records, users={fan: "fan"}, items=posted, events=np.array(events, EVENT))
    )

    listed = recommender.recommend("fan", ListOptions(details=True))["items"]
    assert sum("Children" in film["tags"] for film in listed) >= 7
    puppy, cellar = (recommender.predict("fan", name) for name in NEW_FILMS)
    assert puppy["mode"] == cellar["mode"] == "out_of_matrix"
    assert puppy["score"] > cellar["score"]
