"""The weights file of `likeness`: safetensors, with the head and a JSON record of each picture that it learnt from."""

from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, TypeAdapter, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from overpaint.engine.model_cache import cached_model
from overpaint.likeness import layout
from overpaint.likeness.head import Head
from overpaint.likeness.traces import Traces
from overpaint.runtime.errors import SetupError
from overpaint.runtime.shipped import SHIPPED
from overpaint.settings import Settings
from overpaint.storage.store import stamp
from overpaint.tracer.weights import CARD_KEY

SHIPPED_WEIGHTS = SHIPPED / "likeness.safetensors"
_STORED_AS = {"projection": np.int8, "anchors": np.float16}


class Card(BaseModel):
    detector: Literal["likeness"]
    format: Literal[1]
    features: dict[str, object]


class Example(BaseModel, frozen=True):
    """One view of a training picture."""

    content: str
    """The start of its SHA-256."""
    generated: bool
    group: str
    """Its generator, or its kind if it is real."""
    source: str | None
    condition: str
    filter: str
    size: tuple[int, int]
    traces: Traces | None = None
    """For the real pictures that calibrate `auto`."""
    added: bool = False
    """Whether it was learnt after the first fit."""
    score: float = 0
    """From the head that the other sources give; without a source, from that of the other folds."""


_EXAMPLES = TypeAdapter(list[Example])


def weights_path(settings: Settings) -> Path:
    return settings.likeness.weights or SHIPPED_WEIGHTS


def check(path: Path) -> None:
    try:
        with safe_open(path, "numpy") as file:
            card = Card.model_validate_json((file.metadata() or {}).get(CARD_KEY, ""))
    except (OSError, SafetensorError, ValidationError) as error:
        raise SetupError(
            f"{path} holds no weights for likeness. Name a file that `overpaint train` made from generated images."
        ) from error
    if card.features != layout.describe_features():
        raise SetupError(f"{path} was made by another release of Overpaint. Run `overpaint train` again.")


def pack(head: Head, examples: list[Example]) -> bytes:
    arrays = {name: array.astype(_STORED_AS.get(name, np.float32), "C") for name, array in vars(head).items()}
    records = np.frombuffer(_EXAMPLES.dump_json(examples, exclude_defaults=True), np.uint8)
    card = Card(detector="likeness", format=1, features=layout.describe_features())
    return save(arrays | {"examples": records}, {CARD_KEY: card.model_dump_json()})


def load_head(path: Path) -> Head:
    return _load_head(path, stamp(path.stat()))


@cached_model(most=2)
def _load_head(path: Path, _stamp: str) -> Head:
    with safe_open(path, "numpy") as file:
        return Head(**{name: file.get_tensor(name).astype(np.float32) for name in Head.__dataclass_fields__})


def read_examples(path: Path) -> list[Example]:
    """In the order of the head's anchors."""
    with safe_open(path, "numpy") as file:
        return _EXAMPLES.validate_json(file.get_tensor("examples").tobytes())
