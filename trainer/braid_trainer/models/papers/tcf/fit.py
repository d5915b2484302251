"""Training `tcf`, `cdl` and `emb-mf`: which sources are on, where to start, and what to tune."""

from collections.abc import Iterator

import numpy as np

from braid.arrays import Array, BothWays, CSRMatrix, Indices
from braid.model.papers.coclicks import ppmi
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

_FACTORS = 32


def fit(data: TrainingSet, settings: RatingSettings, run: Run) -> Fitted:
    run = rating_run(data, run)
    size, text, notes = settings.factors or _FACTORS, None, []
    noise = noise_level(data)
    user = settings.user_regularisation or round(noise, 1)
    knobs = {
        "item_regularisation": Tunable(noise / 2, 2.5),
        "user_bias_regularisation": Tunable(4, 2),
    }
    knobs["item_bias_regularisation"] = Tunable(8, 2)
    if isinstance(settings, CdlSettings):
        if bag := choose_bag(data, ("words", "tags"), settings.vocabulary):
            # Texts are never held out, so every trial can share their start.
            text = Text.pretrained(data, bag, size, settings, run.part(0, 0.1))
            knobs["reconstruction_weight"] = Tunable(20, 4)
        else:
            notes.append("No two items share a word or a tag, so the autoencoder is switched off.")
    clicks, trial_clicks, context = None, None, 1.0
    if isinstance(settings, EmbMfSettings):
        if clicks := coclicks(data, run.executor):
            trial_clicks = coclicks(run.validation.train, run.executor) if run.validation else None
            knobs["click_weight"], context = Tunable(0.2), settings.context_regularisation
        else:
            notes.append("No items go together in users' histories, so co-clicks are switched off.")

    def sweeps(part: TrainingSet, values: Hyperparameters, without: str | None) -> Iterator[Model]:
        weights = Weights(
            user,
            values["item_regularisation"],
            values["user_bias_regularisation"],
            values["item_bias_regularisation"],
            values.get("click_weight", 0),
            context,
        )
        read = text if without != "text" else None
        model = Model.start(
            part,
            weights,
            read and read.prepared(weights.spread, values["reconstruction_weight"]),
            None if without == "clicks" else clicks if part is data else trial_clicks,
            size,
            settings.seed,
        )
        while True:
            yield (model := model.swept(run.executor))

    recipe = SweepModel(
        sweeps,
        lambda part, model: part.snapshot(rating=model.head(run.executor)),
        "rmse",
        knobs,
        tuple(name for name, source in (("text", text), ("clicks", clicks)) if source),
        (5, 8, 13, 20, 30),
        {"factors": size, "user_regularisation": user},
        tuple(notes),
    )
    return fit_by_search(recipe, data, settings, run.part(0.1, 1))


def coclicks(data: TrainingSet, executor: Executor) -> BothWays | None:
    """The matrix S, unless it is empty."""
    raters, histories = data.items("touched"), data.users("touched")
    parts = executor.map(
        _ppmi_block, blocks(raters.indptr), raters, histories, data.encoding.user_counts
    )
    lengths, indices, values = map(np.concatenate, zip(*parts, strict=True))
    rows = CSRMatrix(np.append(0, lengths.cumsum()), indices, values)
    return BothWays.of(rows, data.item_count) if len(values) else None


def _ppmi_block(
    block: slice, raters: CSRMatrix, histories: CSRMatrix, clicks: Indices
) -> tuple[Array, ...]:
    keys = np.arange(block.start, block.stop, dtype=np.int32)
    rows = ppmi(raters.take(keys), histories, keys, clicks)
    return rows.lengths, rows.indices, rows.values
