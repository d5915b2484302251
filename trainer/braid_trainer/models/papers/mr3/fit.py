"""Training MR3++ and its ablations: which terms are on, where to start, and what to tune."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from braid.arrays import CSRMatrix, Vector
from braid.model.snapshot import Snapshot
from braid_trainer.models.contract import Fitted, Run
from braid_trainer.models.papers.mr3.model import Model
from braid_trainer.models.papers.mr3.objective import Implicit, Objective, Weights
from braid_trainer.models.papers.mr3.reviews import Reviews
from braid_trainer.models.papers.mr3.settings import (
    EsmfSettings,
    HftSettings,
    LocabalSettings,
    PmfSettings,
    SvdSettings,
)
from braid_trainer.models.papers.mr3.social import Social, reputations
from braid_trainer.models.papers.rated import noise_level, rating_run
from braid_trainer.models.papers.sweep_search import SweepModel, Tunable, fit_by_search
from braid_trainer.models.papers.terms import choose_bag
from braid_trainer.models.search import Hyperparameters
from braid_trainer.training_set import TrainingSet

_FACTORS = 10
_STOPS = (4, 8, 16, 32)


class Inputs(NamedTuple):
    """What one training set gives every trial."""

    ratings: CSRMatrix
    mean: float
    deviation: float
    reputations: Vector
    social: Social | None
    reviews: Reviews | None


def fit(data: TrainingSet, settings: PmfSettings, run: Run) -> Fitted:
    run = rating_run(data, run)
    size = settings.factors or _FACTORS
    whole = _inputs(data, settings, size)
    trial = _inputs(run.validation.train, settings, size) if run.validation else whole
    knobs, sources, notes = _plan(data, whole, settings)

    def sweeps(part: TrainingSet, values: Hyperparameters, without: str | None) -> Iterator[Model]:
        model = start(whole if part is data else trial, part.item_count, settings, values, without)
        while True:
            yield (model := model.swept())

    def publish(part: TrainingSet, model: Model) -> Snapshot:
        return part.snapshot(rating=model.head())

    recipe = SweepModel(sweeps, publish, "rmse", knobs, sources, _STOPS, {"factors": size}, notes)
    return fit_by_search(recipe, data, settings, run)


def start(
    inputs: Inputs,
    item_count: int,
    settings: PmfSettings,
    values: Hyperparameters,
    without: str | None,
) -> Model:
    weights = Weights(
        values["regularisation"],
        values["user_bias_regularisation"],
        values["item_bias_regularisation"],
        values.get("implicit_regularisation", 0),
        values.get("review_weight", 0),
        values.get("trust_weight", 0),
    )
    implicit = None
    if isinstance(settings, SvdSettings) and without != "implicit":
        implicit = Implicit(settings.implicit_exponent, settings.implicit_form == "fism")
    trusting = weights.trust and without != "trust"
    objective = Objective(
        inputs.ratings,
        item_count,
        settings.factors or _FACTORS,
        weights,
        inputs.reputations if trusting else np.ones_like(inputs.reputations),
        implicit,
        inputs.social if trusting else None,
        settings.most_sharpness if isinstance(settings, HftSettings) else 1,
    )
    reviews = inputs.reviews if weights.reviews and without not in ("reviews", "text") else None
    return Model.start(objective, reviews, inputs.mean, inputs.deviation, settings.seed)


def _inputs(data: TrainingSet, settings: PmfSettings, size: int) -> Inputs:
    ratings, social, reviews = data.users("ratings"), None, None
    weights = np.ones(data.user_count, np.float32)
    if isinstance(settings, LocabalSettings) and len(data.trust.indices):
        social = Social.of(data.trust, ratings, data.item_count, isinstance(settings, EsmfSettings))
        social = social if len(social.strengths) else None
        if settings.reputation:
            # As printed they average 0.1, which only multiplies every other weight by ten.
            weights = reputations(data.trust)
            weights /= np.average(weights, weights=ratings.lengths)
    if isinstance(settings, HftSettings) and len(data.encoding.words):
        bag = choose_bag(data, ("reviews", "words", "tags"), settings.vocabulary)
        reviews = Reviews.start(bag, bag.count(data.items), size, settings.seed) if bag else None
    mean = float(ratings.values.mean(dtype=np.float64))
    deviation = float(ratings.values.std(dtype=np.float64)) or 1.0
    standard = ratings._replace(values=(ratings.values - mean) / deviation)
    return Inputs(standard, mean, deviation, weights, social, reviews)


def _plan(
    data: TrainingSet, inputs: Inputs, settings: PmfSettings
) -> tuple[dict[str, Tunable], tuple[str, ...], tuple[str, ...]]:
    """The knobs, the sources whose help is measured, and notes on what is missing."""
    noise, sources, notes = noise_level(data), [], []
    knobs = {"regularisation": Tunable(noise, 1.7)}
    knobs |= {"user_bias_regularisation": Tunable(5, 2), "item_bias_regularisation": Tunable(5, 2)}
    if isinstance(settings, SvdSettings):
        knobs["implicit_regularisation"] = Tunable(3 * noise, 3)
        sources.append("implicit")
    if inputs.reviews:
        knobs["review_weight"] = Tunable(0.02, 4)
        sources.append("reviews" if len(data.encoding.reviews.indices) else "text")
        if sources[-1] == "text":
            notes.append("There are no reviews, so topics come from the items' own text.")
    elif isinstance(settings, HftSettings):
        notes.append("No two items share a word of reviews or text, so topics are switched off.")
    if inputs.social:
        knobs["trust_weight"] = Tunable(3, 5)
        sources.append("trust")
    elif isinstance(settings, LocabalSettings):
        notes.append("No user with ratings trusts another, so the trust terms are switched off.")
    return knobs, tuple(sources), tuple(notes)
