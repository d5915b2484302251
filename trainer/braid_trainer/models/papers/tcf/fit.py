"""Training `tcf`, `cdl` and `emb-mf`: which sources are used, where to start, and what to tune."""

from collections.abc import Iterator

import numpy as np

from braid.arrays import BothWays, CSRMatrix, Indices
from braid.model.papers.coclicks import ppmi
from braid.model.snapshot import Snapshot
from braid_trainer.executor import Executor, blocks
from braid_trainer.models.contract import Fitted, Run
from braid_trainer.models.papers.rated import noise_level, rating_run
from braid_trainer.models.papers.sweep_search import SweepModel, Tunable, fit_by_search
from braid_trainer.models.papers.tcf.model import Model, Weights
from braid_trainer.models.papers.tcf.settings import CdlSettings, EmbMfSettings, RatingSettings
from braid_trainer.models.papers.tcf.text import Text
from braid_trainer.models.papers.terms import choose_bag
from braid_trainer.models.search import Hyperparameters
from braid_trainer.training_set import TrainingSet

_DEFAULT_FACTORS = 32
_CHECKPOINTS = (5, 8, 13, 20, 30)


def fit(data: TrainingSet, settings: RatingSettings, run: Run) -> Fitted:
    """Tune and fit the model whose preset is the class of `settings`."""
    run = rating_run(data, run)
    factors = settings.factors or _DEFAULT_FACTORS
    noise = noise_level(data)
    user_regularisation = settings.user_regularisation or round(noise, 1)
    tunables = {
        "item_regularisation": Tunable(noise / 2, step=2.5),
        "user_bias_regularisation": Tunable(4, step=2),
        "item_bias_regularisation": Tunable(8, step=2),
    }
    sources = []
    notes = []

    # Texts are never held out, so every trial can start from the same autoencoder.
    pretrained = None
    if isinstance(settings, CdlSettings):
        if bag := choose_bag(data, ("words", "tags"), settings.vocabulary):
            pretrained = Text.pretrained(data, bag, factors, settings, run.part(0, 0.1))
            sources.append("text")
            tunables["reconstruction_weight"] = Tunable(20, step=4)
        else:
            notes.append("No two items share a word or a tag, so the autoencoder is switched off.")

    # Clicks are held out, so trials need a matrix of their own.
    all_coclicks = None
    trial_coclicks = None
    context_regularisation = 1.0
    if isinstance(settings, EmbMfSettings):
        if all_coclicks := coclick_matrix(data, run.executor):
            if run.validation:
                trial_coclicks = coclick_matrix(run.validation.train, run.executor)
            context_regularisation = settings.context_regularisation
            sources.append("clicks")
            tunables["click_weight"] = Tunable(0.2)
        else:
            notes.append("No items go together in users' histories, so co-clicks are switched off.")

    def sweeps(train: TrainingSet, values: Hyperparameters, omitted: str | None) -> Iterator[Model]:
        weights = Weights(
            user=user_regularisation,
            item=values["item_regularisation"],
            user_bias=values["user_bias_regularisation"],
            item_bias=values["item_bias_regularisation"],
            click=values.get("click_weight", 0),
            context=context_regularisation,
        )
        text = None
        if pretrained and omitted != "text":
            text = pretrained.for_joint_training(
                weights.initial_deviation, values["reconstruction_weight"]
            )
        coclicks = None
        if omitted != "clicks":
            coclicks = all_coclicks if train is data else trial_coclicks

        model = Model.start(train, weights, text, coclicks, factors, settings.seed)
        while True:
            model = model.sweep(run.executor)
            yield model

    def publish(train: TrainingSet, model: Model) -> Snapshot:
        return train.snapshot(rating=model.head(run.executor))

    sweep_model = SweepModel(
        sweeps=sweeps,
        publish=publish,
        metric="rmse",
        tunables=tunables,
        sources=tuple(sources),
        checkpoints=_CHECKPOINTS,
        fixed_settings={"factors": factors, "user_regularisation": user_regularisation},
        notes=tuple(notes),
    )
    return fit_by_search(sweep_model, data, settings, run.part(0.1, 1))


def coclick_matrix(data: TrainingSet, executor: Executor) -> BothWays | None:
    """Return the paper's S, the positive PMI of items' clicks, or None if it has no entry."""
    by_item = data.items("touched")
    by_user = data.users("touched")
    click_counts = data.encoding.user_counts
    parts = executor.map(_ppmi_block, blocks(by_item.indptr), by_item, by_user, click_counts)

    matrix = CSRMatrix.stacked(parts)
    return BothWays.of(matrix, data.item_count) if len(matrix.values) else None


def _ppmi_block(
    block: slice, by_item: CSRMatrix, by_user: CSRMatrix, click_counts: Indices
) -> CSRMatrix:
    items = np.arange(block.start, block.stop, dtype=np.int32)
    return ppmi(by_item.take(items), by_user, items, click_counts)
