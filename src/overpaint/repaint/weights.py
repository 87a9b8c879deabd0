"""The weights file of the repaint heads, and what their results rest on."""

from hashlib import sha256

from overpaint.runtime.shipped import SHIPPED
from overpaint.storage.store import file_sha256

SHIPPED_WEIGHTS = SHIPPED / "repaint.safetensors"
FOLDS = 2
"""A head learns from the real pictures of its own fold of the sources, so that the other's can calibrate it."""


def fold_of(source: str) -> int:
    return int(sha256(source.encode()).hexdigest(), 16) % FOLDS


def describe() -> dict[str, object]:
    return {"version": 3, "weights": file_sha256(SHIPPED_WEIGHTS)}
