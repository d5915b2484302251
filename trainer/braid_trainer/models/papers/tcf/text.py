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
from braid_trainer.models.papers.tcf.autoencoder import Autoencoder, CodeTargets, TrainingOptions
from braid_trainer.models.papers.tcf.settings import CdlSettings
from braid_trainer.training_set import TrainingSet

_PRETRAINING_LEARNING_RATE = 3e-3


@dataclass(frozen=True)
class Text:
    """The text half of TCF. An item's code holds its factors and then its bias."""

    vectoriser: Network
    """A network without layers, which turns terms into tf-idf vectors."""
    inputs: Inputs
    """Every item's tf-idf vector."""
    autoencoder: Autoencoder
    options: TrainingOptions
    seed: int

    @classmethod
    def pretrained(
        cls, data: TrainingSet, bag: Bag, factors: int, settings: CdlSettings, run: Run
    ) -> Self:
        """Return the items' texts with an autoencoder that has been trained on them alone."""
        document_frequency = np.bincount(bag.count(data.items).indices, minlength=len(bag))
        idf = inverse_frequency(document_frequency.astype(np.float32), data.item_count)
        vectoriser = Network(bag, idf, layers=())
        inputs = vectoriser.inputs(data.items)

        options = TrainingOptions(
            reconstruction_weight=1,
            weight_decay=settings.network_regularisation / data.item_count,
            corruption=settings.corruption,
            learning_rate=settings.learning_rate,
        )
        hidden_widths = [settings.hidden_units] * settings.hidden_layers
        autoencoder = Autoencoder.pretrained(
            inputs,
            widths=[*hidden_widths, factors + 1],
            options=options._replace(weight_decay=0, learning_rate=_PRETRAINING_LEARNING_RATE),
            epochs=settings.pretraining_epochs,
            seed=settings.seed,
            progress=lambda fraction: run.progress(fraction, "reading texts"),
        )
        return cls(vectoriser, inputs, autoencoder, options, settings.seed)

    def for_joint_training(self, deviation: float, reconstruction_weight: float) -> Self:
        """Return a copy whose codes' factors have this standard deviation, and biases are zero."""
        factors = self.codes.shape[1] - 1
        deviations = np.append(np.full(factors, deviation), 0)
        return replace(
            self,
            autoencoder=self.autoencoder.rescaled(self.inputs, deviations),
            options=self.options._replace(reconstruction_weight=reconstruction_weight),
        )

    @cached_property
    def codes(self) -> Matrix:
        """The code of each item's uncorrupted text."""
        codes: Matrix = activations(self.autoencoder.encoder, self.inputs)[-1]
        return codes

    @property
    def network(self) -> Network:
        """The encoder as it is served, with a last output of zero for the items' constant axis."""
        *hidden_layers, code_layer = self.autoencoder.encoder
        padded_layer = Layer(
            weights=np.pad(code_layer.weights, ((0, 0), (0, 1))),
            bias=np.pad(code_layer.bias, (0, 1)),
            squashed=False,
        )
        return replace(self.vectoriser, layers=(*hidden_layers, padded_layer))

    def improved(self, vectors: Matrix, precision: Matrix) -> Self:
        """Return a copy after an epoch of training that draws the codes towards `vectors`."""
        random = np.random.default_rng([self.seed, self.autoencoder.step_count])
        targets = CodeTargets(vectors, precision)
        autoencoder = self.autoencoder.after_epoch(self.inputs, targets, self.options, random)
        return replace(self, autoencoder=autoencoder)
