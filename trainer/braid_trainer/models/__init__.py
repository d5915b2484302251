"""The models, by name.

Models come in families, each of which is a package with two modules. In `settings`, `PRESETS` maps
each of the family's names to a class of settings. In `fit`, `fit(data, settings, run)` returns a
`Fitted`. They are imported only when needed, so that the service can check a request's settings
without loading any kernel.
"""

from collections.abc import Mapping
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from braid.errors import InvalidError
from braid_trainer.models.settings import ModelSettings

if TYPE_CHECKING:
    from braid_trainer.models.contract import Fitted, Run
    from braid_trainer.training_set import TrainingSet

_FAMILY_OF_MODEL = {
    "braid": "default",
    **dict.fromkeys(["rctr", "ctr", "wmf"], "papers.rctr"),
    **dict.fromkeys(["mr3++", "mr3", "esmf", "locabal", "hft", "svd++", "pmf"], "papers.mr3"),
    **dict.fromkeys(["tcf", "cdl", "emb-mf"], "papers.tcf"),
}
NAMES = tuple(_FAMILY_OF_MODEL)


def parse_settings(model: str, given: Mapping[str, Any]) -> ModelSettings:
    """Return the model's settings, or raise an `InvalidError` that names the first wrong one."""
    if model not in NAMES:
        raise InvalidError(f"model: there is no {model!r}; choose from {', '.join(NAMES)}")
    settings_class: type[ModelSettings] = _family_module(model, "settings").PRESETS[model]

    try:
        return settings_class.model_validate(given)
    except ValidationError as error:
        problem = error.errors()[0]
        location = ".".join(["settings", *map(str, problem["loc"])])
        cause = problem["msg"]
        if problem["type"] == "extra_forbidden":
            cause = f"{model} has no such setting; it has {', '.join(settings_class.model_fields)}"
        raise InvalidError(f"{location}: {cause}") from None


def fit(model: str, data: "TrainingSet", settings: ModelSettings, run: "Run") -> "Fitted":
    """Train the model of this name. Raises `InvalidError` if it cannot work on this data."""
    fitted: Fitted = _family_module(model, "fit").fit(data, settings, run)
    return fitted


def _family_module(model: str, name: str) -> ModuleType:
    return import_module(f"{__name__}.{_FAMILY_OF_MODEL[model]}.{name}")
