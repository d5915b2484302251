"""What a person who knows the films would expect of the default model."""

from dataclasses import replace
from random import Random

import numpy as np
import pytest

from benchmarks.public_data import EVENT_TYPES, data_set
from braid.changes import EVENT, Changes, StoredItem
from braid.lists.options import ListOptions, RecommendRequest
from braid.lists.recommender import Recommender
from braid.live.state import State
from braid.steps import finish
from braid_trainer import models
from braid_trainer.executor import SERIAL
from braid_trainer.models.contract import Run
from braid_trainer.training_set import TrainingSet

LIKED = ("Pinocchio (1940)", "Cinderella (1950)", "Dumbo (1941)", "Bambi (1942)")
NEW_FILMS = {
    "puppy": ("A little puppy and a fairy help a princess find her way home", "Animation|Children"),
    "cellar": ("A killer stalks and murders teenagers in a haunted cellar", "Horror|Thriller"),
}


@pytest.fixture(scope="module")
def films(public_data):
    return data_set("movielens-small")


@pytest.fixture(scope="module")
def records(films):
    return Changes(1, EVENT_TYPES, dict(enumerate(films.users)), films.items, films.events)


@pytest.fixture(scope="module")
def trained(records):
    given = {"factors": 64, "rating_iterations": 8}
    settings = models.parse_settings("braid", given)
    fitted = models.fit("braid", TrainingSet.of(records), settings, Run(SERIAL, None))
    recommender = Recommender(State(records))
    recommender.activate("braid", 1, fitted.snapshot)
    return recommender


def id_of(films, title):
    return next(film.id for film in films.items if film.title.startswith(title))


def similar_titles(recommender, item, n):
    return [film["title"] for film in recommender.similar(item, ListOptions(n=n))["items"]]


@pytest.mark.parametrize("genres", [[], ["Animation", "Children"]])
def test_a_new_sequel_finds_the_films_of_its_series(films, trained, genres):
    recommender = finish(trained.copy_steps())
    sequel = StoredItem(len(films.items), "new", title="Toy Story 4", tags=genres)
    recommender.apply(Changes(2, EVENT_TYPES, items=[sequel]))
    assert all(title.startswith("Toy Story") for title in similar_titles(recommender, "new", 3))


def test_a_famous_film_is_not_similar_to_others_for_their_fame(films, trained):
    titles = similar_titles(trained, id_of(films, "Toy Story (1995)"), 20)
    assert titles[:2] == ["Toy Story 2 (1999)", "Toy Story 3 (2010)"]
    assert not [title for title in titles if title.startswith(("Shawshank", "Pulp", "Silence"))]


def test_a_reason_names_a_related_film_and_not_one_that_is_merely_as_famous(films, trained):
    def named(*history):
        request = RecommendRequest(
            history=[{"item": id_of(films, title), "rating": 5} for title in history],
            candidates=[id_of(films, "Terminator 2")],
            explain=True,
        )
        [film] = trained.recommend(None, request)["items"]
        return [reason["title"] for reason in film["because"] if reason["item"]]

    assert named("Dumb & Dumber", "Ace Ventura: Pet") == []
    assert named("Terminator, The", "Dumb & Dumber") == ["Terminator, The (1984)"]


def test_a_new_fan_of_childrens_films_gets_more_of_them_old_and_new(films, records, trained):
    recommender = finish(trained.copy_steps())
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


@pytest.mark.parametrize("genre", ["Horror", "Western", "Musical"])
def test_three_films_of_a_genre_after_years_of_romances_get_three_places(films, trained, genre):
    user_counts = np.bincount(films.events["item"], minlength=len(films.items))
    by_fame = sorted(films.items, key=lambda film: -user_counts[film.key])
    romances = [film for film in by_fame if "Romance" in film.tags and genre not in film.tags]
    of_genre = [film for film in by_fame if genre in film.tags][:100]
    years = [
        {"item": film.id, "timestamp": 1_500_000_000 - 2_000_000 * number}
        for number, film in enumerate(romances[:60])
    ]

    for seed in range(10):
        visited = Random(seed).sample(of_genre, 3)
        shared = set.intersection(*(set(film.tags) for film in visited))
        history = years + [{"item": film.id} for film in visited]
        listed = trained.recommend(None, RecommendRequest(history=history, details=True))["items"]
        assert sum(bool(shared & set(film["tags"])) for film in listed) >= 3
