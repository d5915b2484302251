"""Training `rctr`, `ctr` and `wmf`: which sources are used, where to start, and what to tune."""

from collections.abc import Iterator

import numpy as np

from braid.model.snapshot import Snapshot
from braid_trainer.models.contract import Fitted, Run
from braid_trainer.models.papers.rctr.links import Links
from braid_trainer.models.papers.rctr.model import Feedback, Model, Weights
from braid_trainer.models.papers.rctr.settings import CtrSettings, RctrSettings, WmfSettings
from braid_trainer.models.papers.rctr.text import Text
from braid_trainer.models.papers.sweep_search import SweepModel, Tunable, fit_by_search
from braid_trainer.models.papers.terms import choose_bag
from braid_trainer.models.search import Hyperparameters
from braid_trainer.training_set import TrainingSet

_MAX_DEFAULT_FACTORS = 200
_ITEM_REGULARISATION = 1.5
_CHECKPOINTS = (3, 6, 12, 24)
_COUPLED_WITHOUT_TOPICS = ("user_regularisation", "unseen_confidence")
"""In plain WMF, a step in either alone may gain nothing where a step in both gains a lot."""


def fit(data: TrainingSet, settings: WmfSettings, run: Run) -> Fitted:
    """Tune and fit the model whose preset is the class of `settings`."""
    default_factors = int(np.clip(1.5 * np.sqrt(data.item_count), 2, _MAX_DEFAULT_FACTORS))
    factors = settings.factors or default_factors
    item_regularisation = settings.item_regularisation or _ITEM_REGULARISATION
    tunables = _feedback_tunables(data)
    sources = []
    notes = []

    # Texts and links are never held out, so every trial can start from the same topics and pairs.
    text = None
    if isinstance(settings, CtrSettings):
        if bag := choose_bag(data, ("words", "tags"), settings.vocabulary):
            text = Text.from_lda(bag, bag.count(data.items), factors, settings, run.part(0, 0.15))
            sources.append("text")
            # Without topics to set the scale, only the product of the two regularisations counts.
            tunables["item_regularisation"] = Tunable(_ITEM_REGULARISATION)
        else:
            notes.append("No two items share a word or a tag, so the topics are switched off.")

    links = None
    if isinstance(settings, RctrSettings):
        if len(data.items("links").indices):
            links = Links.start(data.items("links"), factors, settings)
            sources.append("links")
            tunables["link_weight"] = Tunable(0.3)
        else:
            notes.append("There are no links, so the link term is switched off.")

    def sweeps(train: TrainingSet, values: Hyperparameters, omitted: str | None) -> Iterator[Model]:
        weights = Weights(
            unseen=values["unseen_confidence"],
            user=values["user_regularisation"],
            item=values.get("item_regularisation", item_regularisation),
            link=values.get("link_weight", 0),
        )
        model = Model.start(
            Feedback.of(train),
            weights,
            text=None if omitted == "text" else text,
            links=None if omitted == "links" else links,
            item_count=train.item_count,
            factors=factors,
            seed=settings.seed,
        )
        while True:
            model = model.sweep(run.executor)
            yield model

    def publish(train: TrainingSet, model: Model) -> Snapshot:
        return train.snapshot(ranking=model.head(run.executor))

    sweep_model = SweepModel(
        sweeps=sweeps,
        publish=publish,
        metric="ndcg",
        tunables=tunables,
        sources=tuple(sources),
        checkpoints=_CHECKPOINTS,
        fixed_settings={"factors": factors, "item_regularisation": item_regularisation},
        notes=tuple(notes),
        coupled=() if text else _COUPLED_WITHOUT_TOPICS,
    )
    return fit_by_search(sweep_model, data, settings, run.part(0.15, 1))


def _feedback_tunables(data: TrainingSet) -> dict[str, Tunable]:
    """Return the hyperparameters that every preset tunes, with starts that suit the data."""
    cell_count = data.user_count * int(np.count_nonzero(data.encoding.user_counts))
    density = data.pair_count / max(cell_count, 1)

    # The fuller the matrix is, the more an empty cell says.
    unseen_confidence = float(np.clip(0.8 * np.sqrt(density), 0.005, 0.2))
    return {
        "user_regularisation": Tunable(150 * unseen_confidence),
        "unseen_confidence": Tunable(unseen_confidence, high=0.9),
    }
