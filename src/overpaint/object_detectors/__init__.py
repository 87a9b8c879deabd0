"""Object detectors: DETR and its kin from transformers, or YOLO."""

import importlib
from pathlib import Path
from typing import NamedTuple, Protocol, cast

from PIL import Image

from overpaint.imaging.boxes import SceneObject
from overpaint.settings import Settings

YOLO_PREFIX = "yolo:"
LEAST_CONFIDENCE = 0.05
SURE = 0.85
"""The confidence from which a found object is treated like an annotated one."""


class Found(NamedTuple):
    """What is stored of one image."""

    objects: list[SceneObject]
    size: tuple[int, int]
    thumbnail: Path


class ObjectDetector(Protocol):
    def describe(self, name: str) -> dict[str, object]:
        """All that decides what is found."""

    def find(self, name: str, picture: Image.Image, settings: Settings) -> list[SceneObject]:
        """Everything from `LEAST_CONFIDENCE` up, under COCO's class names."""


def find_object_detector(name: str) -> ObjectDetector:
    return cast(
        ObjectDetector,
        importlib.import_module(f"overpaint.object_detectors.{'yolo' if name.startswith(YOLO_PREFIX) else 'detr'}"),
    )
