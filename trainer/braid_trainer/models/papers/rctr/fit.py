"""Training `rctr`, `ctr` and `wmf`: which sources are on, where to start, and what to tune."""

from collections.abc import Iterator

import numpy as np

from braid_trainer.models.contract import Fitted, Run
from braid_trainer.models.papers.rctr.links import Links
from braid_trainer.models.papers.rctr.model import Feedback, Model, Weights
from braid_trainer.models.papers.rctr.settings import CtrSettings, RctrSettings, WmfSettings
from braid_trainer.models.papers.rctr.text import Text
from braid_trainer.models.papers.sweep_search import SweepModel, Tunable, fit_by_search
from braid_trainer.models.papers.terms import choose_bag
from braid_trainer.models.search import Hyperparameters
from braid_trainer.training_set import TrainingSet

_MOST_FACTORS = 200
_ITEM_REGULARISATION = 1.5


def fit(data: TrainingSet, settings: WmfSettings, run: Run) -> Fitted:
    size = settings.factors or int(np.clip(1.5 * np.sqrt(data.item_count), 2, _MOST_FACTORS))
    item = settings.item_regularisation or _ITEM_REGULARISATION
    text, links, notes = None, None, []
    if isinstance(settings, CtrSettings):
        # Texts and links are never held out, so every trial can share their start.
        if bag := choose_bag(data, ("words", "tags"), settings.vocabulary):
            text = Text.start(bag, bag.count(data.items), size, settings, run.part(0, 0.15))
        else:
            notes.append("No two items share a word or a tag, so the topics are switched off.")
    if isinstance(settings, RctrSettings):
        if len(data.items("links").indices):
            links = Links.start(data.items("links"), size, settings)
        else:
            notes.append("There are no links, so the link term is switched off.")

    def sweeps(data: TrainingSet, values: Hyperparameters, without: str | None) -> Iterator[Model]:
        weights = Weights(
            values["unseen_confidence"],
            values["user_regularisation"],
            values.get("item_regularisation", item),
            values.get("link_weight", 0),
        )
        model = Model.start(
            Feedback.of(data),
            weights,
            None if without == "text" else text,
            None if without == "links" else links,
            (data.item_count, size),
            settings.seed,
        )
        while True:
            yield (model := model.swept(run.executor))

    recipe = SweepModel(
        sweeps,
        lambda data, model: data.snapshot(ranking=model.head(run.executor)),
        "ndcg",
        _knobs(data, text is not None, links is not None),
        tuple(name for name, source in (("text", text), ("links", links)) if source),
        (3, 6, 12, 24),
        {"factors": size, "item_regularisation": item},
        tuple(notes),
    )
    return fit_by_search(recipe, data, settings, run.part(0.15, 1))


def _knobs(data: TrainingSet, text: bool, links: bool) -> dict[str, Tunable]:
    # The fuller the matrix, the more an empty cell says.
    cells = data.user_count * int(np.count_nonzero(data.encoding.user_counts))
    unseen = float(np.clip(0.8 * np.sqrt(len(data.pairs) / max(cells, 1)), 0.005, 0.2))
    knobs = {
        "user_regularisation": Tunable(150 * unseen),
        "unseen_confidence": Tunable(unseen, high=0.9),
    }
    if text:  # without topics to set the scale, only the product of the two regularisations counts
        knobs["item_regularisation"] = Tunable(_ITEM_REGULARISATION)
    if links:
        knobs["link_weight"] = Tunable(0.3)
    return knobs
