"""Object detectors, called finders here to keep them apart from the detectors of generated images."""

import importlib
from typing import Protocol, cast

from PIL import Image

from overpaint.imaging.boxes import Thing
from overpaint.settings import Settings

YOLO_PREFIX = "yolo:"
LEAST_CONFIDENCE = 0.05
SURE = 0.85
"""The confidence from which a found object is treated like an annotated one."""


class Finder(Protocol):
    def describe(self, name: str) -> dict[str, object]:
        """All that decides what is found."""

    def find(self, name: str, picture: Image.Image, settings: Settings) -> list[Thing]:
        """Everything from `LEAST_CONFIDENCE` up, under COCO's class names."""


def find_finder(name: str) -> Finder:
    return cast(
        Finder,
        importlib.import_module(f"overpaint.object_detectors.{'yolo' if name.startswith(YOLO_PREFIX) else 'detr'}"),
    )
