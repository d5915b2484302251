"""The models by name.

A family is a package with two modules: `settings`, whose `PRESETS` maps each of its names to a
settings class, and `fit`, whose `fit(data, settings, run)` returns a `Fitted`. The first is light,
so that the service can check a request without loading a kernel.
"""

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from braid.errors import InvalidError
from braid_trainer.models.settings import ModelSettings

if TYPE_CHECKING:
    from braid_trainer.models.contract import Fitted, Run
    from braid_trainer.training_set import TrainingSet

_FAMILIES = {
    "braid": "default",
    **dict.fromkeys(["rctr", "ctr", "wmf"], "papers.rctr"),
    **dict.fromkeys(["mr3++", "mr3", "esmf", "locabal", "hft", "svd++", "pmf"], "papers.mr3"),
    **dict.fromkeys(["tcf", "cdl", "emb-mf"], "papers.tcf"),
}
NAMES = tuple(_FAMILIES)


def parse_settings(model: str, given: Mapping[str, Any]) -> ModelSettings:
    if model not in _FAMILIES:
        raise InvalidError(f"model: there is no {model!r}; choose from {', '.join(NAMES)}")
    family = import_module(f"{__name__}.{_FAMILIES[model]}.settings")
    kind: type[ModelSettings] = family.PRESETS[model]
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"]
        if first["type"] == "extra_forbidden":
            cause = f"{model} has no such setting; it has {', '.join(kind.model_fields)}"
        where = ".".join(["settings", *map(str, first["loc"])])
        raise InvalidError(f"{where}: {cause}") from None


def fit(model: str, data: "TrainingSet", settings: ModelSettings, run: "Run") -> "Fitted":
    """Raises `InvalidError` if the model cannot work on this data."""
    fitted: Fitted = import_module(f"{__name__}.{_FAMILIES[model]}.fit").fit(data, settings, run)
    return fitted
