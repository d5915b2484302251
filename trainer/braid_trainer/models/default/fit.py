"""The default model: a ranking head, and a rating head where there are ratings."""

from braid_trainer.models.contract import Fitted, Run
from braid_trainer.models.default.ranking import fit_ranking
from braid_trainer.models.default.settings import DefaultSettings
from braid_trainer.training_set import TrainingSet


def fit(data: TrainingSet, settings: DefaultSettings, run: Run) -> Fitted:
    ranking = fit_ranking(data, settings, run)
    return Fitted(
        data.snapshot(ranking.head),
        run.validation.train.snapshot(ranking.trial) if run.validation else None,
        {**ranking.settings, "seed": settings.seed},
        {"ndcg": ranking.gains},
        memory={"ranking": ranking.memory},
    )
