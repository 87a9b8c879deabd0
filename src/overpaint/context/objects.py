"""The objects of an image that nobody annotated: which of them do not belong, and what would belong in a box."""

from collections.abc import Sequence
from dataclasses import dataclass

from PIL import Image

from overpaint.imaging.boxes import SceneObject, area, overlap
from overpaint.imaging.classes import CLASSES, SUPERCATEGORY_OF
from overpaint.imaging.images import Box
from overpaint.judges import Ratings, statistical
from overpaint.object_detectors import SURE, find_object_detector
from overpaint.settings import Settings

_MARKED_PHOTOS = 0.03  # shared among a photo's objects, so that a crowded one gets no more chances
_NEIGHBOUR_CONFIDENCE = 0.7
_HIDDEN = 0.8  # of a box


@dataclass(frozen=True)
class RatedObject:
    obj: SceneObject
    marked: bool
    """Whether it does not belong. This is never evidence for a verdict."""
    oddness: float
    """The share of real objects that are more likely in their place."""
    ratings: Ratings

    @property
    def reason(self) -> str:
        """On each criterion, the oddest first."""
        return "; ".join(rating.reasoning for rating in sorted(self.ratings.values(), key=lambda r: -(r.oddness or 0)))


def rate_objects(found: Sequence[SceneObject], size: tuple[int, int], settings: Settings) -> list[RatedObject]:
    objects = [obj for obj in found if obj.confidence >= SURE and obj.name in SUPERCATEGORY_OF]
    model, rated = statistical.load(settings.context_model), []
    for obj in objects:
        ratings, oddness = statistical.assess(model, obj, [other for other in objects if other is not obj], max(size))
        rated.append(RatedObject(obj, (1 - oddness) * len(objects) <= _MARKED_PHOTOS, oddness, ratings))
    return rated


def neighbours(picture: Image.Image, box: Box, settings: Settings) -> list[SceneObject]:
    """The objects around a box. It is painted over first, so that nothing of what it holds can be read."""
    hidden, name = picture.copy(), settings.dataset.finder
    hidden.paste((128, 128, 128), box)
    detected = find_object_detector(name).find(name, hidden, settings)
    found = (obj for obj in detected if obj.confidence >= _NEIGHBOUR_CONFIDENCE)
    return [obj for obj in found if overlap(obj.box, box) < _HIDDEN * area(obj.box)]


def suggestions(box: Box, others: Sequence[SceneObject], size: tuple[int, int], settings: Settings) -> dict[str, float]:
    """Each class's probability, the likeliest first."""
    probabilities = statistical.load(settings.context_model).probabilities(box, others, max(size))
    return dict(sorted(zip(CLASSES, probabilities, strict=True), key=lambda pair: -pair[1]))
