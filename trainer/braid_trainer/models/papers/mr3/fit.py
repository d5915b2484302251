"""Training MR3++ and its ablations: which terms are used, where to start, and what to tune."""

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

_DEFAULT_FACTORS = 10
_CHECKPOINTS = (4, 8, 16, 32)


class _Inputs(NamedTuple):
    """What is worked out once from a training set, and shared by every fit on it."""

    ratings: CSRMatrix
    """By user, less `mean` and divided by `deviation`."""
    mean: float
    deviation: float
    item_count: int
    reputations: Vector
    social: Social | None
    reviews: Reviews | None


def fit(data: TrainingSet, settings: PmfSettings, run: Run) -> Fitted:
    """Tune and fit the model whose preset is the class of `settings`."""
    run = rating_run(data, run)
    factors = settings.factors or _DEFAULT_FACTORS
    inputs = _prepare(data, settings, factors)
    trial_inputs = _prepare(run.validation.train, settings, factors) if run.validation else inputs

    noise = noise_level(data)
    tunables = {
        "regularisation": Tunable(noise, step=1.7),
        "user_bias_regularisation": Tunable(5, step=2),
        "item_bias_regularisation": Tunable(5, step=2),
    }
    sources = []
    notes = []

    if isinstance(settings, SvdSettings):
        tunables["implicit_regularisation"] = Tunable(3 * noise, step=3)
        sources.append("implicit")

    if inputs.reviews:
        tunables["review_weight"] = Tunable(0.02, step=4)
        if len(data.encoding.reviews.indices):
            sources.append("reviews")
        else:
            sources.append("text")
            notes.append("There are no reviews, so topics come from the items' own text.")
    elif isinstance(settings, HftSettings):
        notes.append("No two items share a word of reviews or text, so topics are switched off.")

    if inputs.social:
        tunables["trust_weight"] = Tunable(3, step=5)
        sources.append("trust")
    elif isinstance(settings, LocabalSettings):
        notes.append("No user with ratings trusts another, so the trust terms are switched off.")

    def sweeps(train: TrainingSet, values: Hyperparameters, omitted: str | None) -> Iterator[Model]:
        model = _start(inputs if train is data else trial_inputs, settings, values, omitted)
        while True:
            model = model.sweep()
            yield model

    def publish(train: TrainingSet, model: Model) -> Snapshot:
        return train.snapshot(rating=model.head())

    sweep_model = SweepModel(
        sweeps=sweeps,
        publish=publish,
        metric="rmse",
        tunables=tunables,
        sources=tuple(sources),
        checkpoints=_CHECKPOINTS,
        fixed_settings={"factors": factors},
        notes=tuple(notes),
    )
    return fit_by_search(sweep_model, data, settings, run)


def _prepare(data: TrainingSet, settings: PmfSettings, factors: int) -> _Inputs:
    """Return the inputs of the terms that the preset has and the data can feed."""
    ratings = data.users("ratings")

    social = None
    user_weights = np.ones(data.user_count, np.float32)
    if isinstance(settings, LocabalSettings) and len(data.trust.indices):
        with_trust_values = isinstance(settings, EsmfSettings)
        social = Social.of(data.trust, ratings, data.item_count, with_trust_values)
        if not len(social.link_weights):
            social = None
        if settings.reputation:
            # The paper's average about 0.1, which merely multiplies every other weight by ten.
            user_weights = reputations(data.trust)
            user_weights /= np.average(user_weights, weights=ratings.lengths)

    reviews = None
    if isinstance(settings, HftSettings) and len(data.encoding.words):
        bag = choose_bag(data, ("reviews", "words", "tags"), settings.vocabulary)
        if bag:
            reviews = Reviews.start(bag, bag.count(data.items), factors, settings.seed)

    mean = float(ratings.values.mean(dtype=np.float64))
    deviation = float(ratings.values.std(dtype=np.float64)) or 1.0
    standardised = ratings._replace(values=(ratings.values - mean) / deviation)
    return _Inputs(standardised, mean, deviation, data.item_count, user_weights, social, reviews)


def _start(
    inputs: _Inputs, settings: PmfSettings, values: Hyperparameters, omitted: str | None
) -> Model:
    """Return an untrained model with these hyperparameters, and without the source `omitted`."""
    weights = Weights(
        factors=values["regularisation"],
        user_bias=values["user_bias_regularisation"],
        item_bias=values["item_bias_regularisation"],
        implicit=values.get("implicit_regularisation", 0),
        reviews=values.get("review_weight", 0),
        trust=values.get("trust_weight", 0),
    )
    uses_trust = weights.trust > 0 and omitted != "trust"
    uses_reviews = weights.reviews > 0 and omitted not in ("reviews", "text")

    implicit = None
    if isinstance(settings, SvdSettings) and omitted != "implicit":
        implicit = Implicit(settings.implicit_exponent, fism=settings.implicit_form == "fism")

    objective = Objective(
        ratings=inputs.ratings,
        item_count=inputs.item_count,
        factors=settings.factors or _DEFAULT_FACTORS,
        weights=weights,
        reputations=inputs.reputations if uses_trust else np.ones_like(inputs.reputations),
        implicit=implicit,
        social=inputs.social if uses_trust else None,
        max_sharpness=settings.most_sharpness if isinstance(settings, HftSettings) else 1,
    )
    reviews = inputs.reviews if uses_reviews else None
    return Model.start(objective, reviews, inputs.mean, inputs.deviation, settings.seed)
