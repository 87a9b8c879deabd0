"""The weights file of `trace`: safetensors, with a JSON card in its header."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open

from overpaint.runtime.errors import SetupError
from overpaint.runtime.shipped import SHIPPED
from overpaint.settings import Settings
from overpaint.tracer.fusion import Fusion

CARD_KEY = "overpaint"
SHIPPED_WEIGHTS = SHIPPED / "trace.safetensors"
DIGEST = 12  # hex digits


class Card(BaseModel):
    format: Literal[1] = 1
    fusion: Fusion
    recipe: dict[str, Any]
    photos: list[str]
    """The start of the SHA-256 of each photo that the weights or the fusion saw, to keep it out of calibrations."""


def weights_path(settings: Settings) -> Path:
    return settings.trace.weights or SHIPPED_WEIGHTS


def read_card(path: Path) -> Card:
    try:
        with safe_open(path, "numpy") as file:
            return Card.model_validate_json((file.metadata() or {}).get(CARD_KEY, ""))
    except (OSError, SafetensorError, ValidationError) as error:
        raise SetupError(f"{path} holds no weights for trace. Name a file that `overpaint train` wrote.") from error
