"""What a judge is shown of a kept image: the edit, or for testing the judge, its original, plain or wrongly sized."""

from pathlib import Path

from PIL import Image

from overpaint.dataset.records import Attempt
from overpaint.imaging.boxes import SceneObject, area, rounded, sides
from overpaint.imaging.images import open_file
from overpaint.judges import Case

SWAPPED, UNTOUCHED, RESCALED = "swapped", "untouched", "rescaled"
_ZOOM = 3
_ROOM = 0.6  # of the photo, that an enlarged object may fill
_FILL_SIDE = 4  # px


def make_case(attempt: Attempt, version: str, folder: Path) -> Case:
    if version == SWAPPED:
        assert attempt.image_path and attempt.box
        obj = SceneObject(attempt.replacement or "", attempt.found_box or attempt.box)
        return Case(open_file(folder / attempt.image_path), obj, attempt.others)
    assert attempt.twin_path and attempt.original_box
    picture, box = open_file(folder / attempt.twin_path), attempt.original_box
    if version == RESCALED:
        # Three times as large, or a third where that would not fit. It stays on the spot where it stood.
        zoom = _ZOOM if _ZOOM**2 * area(box) <= _ROOM * picture.width * picture.height else 1 / _ZOOM
        width, height = (round(side * zoom) for side in sides(box))
        left, top = (box[0] + box[2] - width) // 2, max(0, box[3] - height)
        piece = picture.crop(box)
        picture.paste(piece.resize((_FILL_SIDE,) * 2).resize(piece.size, Image.Resampling.BICUBIC), box)
        picture.paste(piece.resize((width, height), Image.Resampling.LANCZOS), (left, top))
        box = rounded((left, top, left + width, top + height), picture.size)
    return Case(picture, SceneObject(attempt.original or "", box), attempt.others)
