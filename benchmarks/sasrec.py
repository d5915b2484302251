"""RecTools' SASRec on one thread: `python -m benchmarks.sasrec SET CPU_SECONDS`.

RecTools needs an older NumPy than Braid does, so `sequence_speed` runs this in another
environment. It prints a line of JSON for each epoch.
"""

import json
import sys
import time

import numpy as np
import pandas as pd
import torch
from pytorch_lightning import Callback, Trainer, seed_everything
from rectools.dataset import Dataset
from rectools.models import SASRecModel

from benchmarks.sequence_cases import Case, History, load_case, ndcg

COMMON = {"loss": "sampled_softmax", "n_negatives": 128, "n_factors": 64, "lr": 0.002}
SHORT_HISTORIES = {"n_blocks": 1, "n_heads": 1, "dropout_rate": 0.3, "session_max_len": 20}
LONG_HISTORIES = {"n_blocks": 2, "n_heads": 2, "session_max_len": 200, "batch_size": 16}
PATIENCE = 10
"""Training stops after this many epochs without a better validation score."""


class Progress(Callback):
    """Scores each epoch off the clock, and stops the training."""

    def __init__(self, case: Case, model: SASRecModel, max_seconds: float) -> None:
        self.case = case
        self.model = model
        self.max_seconds = max_seconds
        self.seconds = 0.0
        self.best_score = 0.0
        self.best_epoch = 0

    def on_train_epoch_start(self, trainer: Trainer, module: torch.nn.Module) -> None:
        self.started = time.process_time()

    def on_train_epoch_end(self, trainer: Trainer, module: torch.nn.Module) -> None:
        self.seconds += time.process_time() - self.started
        epoch = trainer.current_epoch + 1
        module.eval()
        line = {"epoch": epoch, "seconds": self.seconds}
        line["validation"] = ndcg(self.score, self.case.validation)
        if line["validation"] > self.best_score:
            self.best_score = line["validation"]
            self.best_epoch = epoch
            line["test"] = ndcg(self.score, self.case.test)
        module.train()

        line["converged"] = epoch - self.best_epoch >= PATIENCE
        trainer.should_stop = line["converged"] or self.seconds >= self.max_seconds
        print(json.dumps(line), flush=True)

    @torch.no_grad()
    def score(self, histories: list[History]) -> np.ndarray:
        """Return each history's score for each item; those that training never saw come last."""
        preparator = self.model.data_preparator
        padding = preparator.n_item_extra_tokens
        known = preparator.item_id_map.external_ids[padding:].astype(int)
        tokens = np.zeros(len(self.case.tags), np.int64)
        tokens[known] = padding + np.arange(len(known))

        sessions = np.zeros((len(histories), self.model.session_max_len), np.int64)
        for session, history in zip(sessions, histories, strict=True):
            latest = [tokens[item] for item, _ in history if tokens[item]][-len(session) :]
            session[len(session) - len(latest) :] = latest

        network = self.model.torch_model
        vectors = network.item_model.get_all_embeddings()
        queries = network.encode_sessions({"x": torch.from_numpy(sessions)}, vectors)[:, -1]
        scores = (queries @ vectors[tokens].T).numpy()
        scores[:, tokens == 0] = -np.inf
        return scores


def as_dataset(case: Case) -> Dataset:
    """Return the training events, with the items' tags as a categorical feature."""
    events = pd.DataFrame(
        [(user, *event) for user, history in enumerate(case.histories) for event in history],
        columns=["user_id", "item_id", "datetime"],
    )
    events["datetime"] = pd.to_datetime(events["datetime"], unit="s")
    events["weight"] = 1.0
    tags = pd.DataFrame(
        [(item, "tag", tag) for item in events["item_id"].unique() for tag in case.tags[item]],
        columns=["id", "feature", "value"],
    )
    return Dataset.construct(events, item_features_df=tags, cat_item_features=["tag"])


def new_trainer() -> Trainer:
    return Trainer(
        max_epochs=1000,
        accelerator="cpu",
        logger=False,
        enable_checkpointing=False,
        enable_model_summary=False,
        enable_progress_bar=False,
    )


def train(case: Case, max_seconds: float) -> None:
    """Train until validation stops improving, or for that many CPU seconds."""
    torch.set_num_threads(1)
    seed_everything(0, verbose=False)
    long = np.median([len(history) for history in case.histories]) > 30
    settings = COMMON | (LONG_HISTORIES if long else SHORT_HISTORIES)
    model = SASRecModel(**settings, get_trainer_func=new_trainer)
    # RecTools copies its trainer, so the callback joins the copy, after a fit of no epochs.
    dataset = as_dataset(case)
    model.fit_partial(dataset, 0, 0)
    model.fit_trainer.callbacks.append(Progress(case, model, max_seconds))
    model.fit_partial(dataset, 0, 1000)


if __name__ == "__main__":
    train(load_case(sys.argv[1]), float(sys.argv[2]))
