"""The items' texts, and the autoencoder that turns them into the items' prior means."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from braid.arrays import Matrix
from braid.model.papers.bag import Bag
from braid.model.papers.network import Inputs, Layer, Network, activations
from braid.text import inverse_frequency
from braid_trainer.models.contract import Run
from braid_trainer.models.papers.tcf.autoencoder import Autoencoder, Costs, Tie
from braid_trainer.models.papers.tcf.settings import CdlSettings
from braid_trainer.training_set import TrainingSet

_PRETRAINING_RATE = 3e-3


@dataclass(frozen=True)
class Text:
    reader: Network
    """Without layers."""
    inputs: Inputs
    autoencoder: Autoencoder
    costs: Costs
    seed: int

    @classmethod
    def pretrained(
        cls, data: TrainingSet, bag: Bag, size: int, settings: CdlSettings, run: Run
    ) -> Self:
        spread = np.bincount(bag.count(data.items).indices, minlength=len(bag)).astype(np.float32)
        reader = Network(bag, inverse_frequency(spread, data.item_count), ())
        inputs = reader.inputs(data.items)
        costs = Costs(
            1,
            settings.network_regularisation / data.item_count,
            settings.corruption,
            settings.learning_rate,
        )
        autoencoder = Autoencoder.pretrained(
            inputs,
            [*[settings.hidden_units] * settings.hidden_layers, size + 1],
            costs._replace(decay=0, rate=_PRETRAINING_RATE),
            settings.pretraining_epochs,
            settings.seed,
            lambda done: run.progress(done, "reading texts"),
        )
        return cls(reader, inputs, autoencoder, costs, settings.seed)

    def prepared(self, spread: float, reconstruction: float) -> Self:
        """For joint training: factors start at this spread, and biases at zero."""
        spreads = np.append(np.full(self.codes.shape[1] - 1, spread), 0)
        return replace(
            self,
            autoencoder=self.autoencoder.rescaled(self.inputs, spreads),
            costs=self.costs._replace(reconstruction=reconstruction),
        )

    @cached_property
    def codes(self) -> Matrix:
        """Each item's factors and bias, as its clean text suggests them."""
        codes: Matrix = activations(self.autoencoder.encoder, self.inputs)[-1]
        return codes

    @property
    def network(self) -> Network:
        """The encoder, with an output of zero for the constant that faces the users' biases."""
        *hidden, (weights, bias, _) = self.autoencoder.encoder
        last = Layer(np.pad(weights, ((0, 0), (0, 1))), np.pad(bias, (0, 1)), squashed=False)
        return replace(self.reader, layers=(*hidden, last))

    def improved(self, vectors: Matrix, precision: Matrix) -> Self:
        random = np.random.default_rng([self.seed, self.autoencoder.steps])
        trained = self.autoencoder.trained(self.inputs, Tie(vectors, precision), self.costs, random)
        return replace(self, autoencoder=trained)
