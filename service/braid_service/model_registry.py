"""What the service knows of the trainer, which it never imports."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple


class ModelRegistry(NamedTuple):
    """The models that the trainer can train."""

    names: Sequence[str]
    validate: Callable[[str, Mapping[str, Any]], object]
    """Raises InvalidError for an unknown model, or for settings that the model does not take."""
