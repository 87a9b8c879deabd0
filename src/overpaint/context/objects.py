"""The objects of an image that nobody annotated: which of them do not belong, and what would belong in a box."""

from collections.abc import Sequence
from dataclasses import dataclass

from PIL import Image

from overpaint.imaging.boxes import Thing, area, overlap
from overpaint.imaging.classes import CLASSES, CLIQUE_OF
from overpaint.imaging.images import Box
from overpaint.judges import Ratings, statistical
from overpaint.object_detectors import SURE, find_finder
from overpaint.settings import Settings

_MARKED_PHOTOS = 0.03  # shared among a photo's objects, so that a crowded one gets no more chances
_NEIGHBOUR_CONFIDENCE = 0.7
_HIDDEN = 0.8  # of a box


@dataclass(frozen=True)
class RatedObject:
    thing: Thing
    marked: bool
    """Whether it does not belong. This is never evidence for a verdict."""
    oddness: float
    """The share of real objects that are more likely in their place."""
    ratings: Ratings

    @property
    def reason(self) -> str:
        """On each criterion, the oddest first."""
        return "; ".join(rating.reasoning for rating in sorted(self.ratings.values(), key=lambda r: -(r.oddness or 0)))


def rate_objects(found: Sequence[Thing], size: tuple[int, int], settings: Settings) -> list[RatedObject]:
    things = [thing for thing in found if thing.confidence >= SURE and thing.name in CLIQUE_OF]
    model, rated = statistical.load(settings.context_model), []
    for thing in things:
        ratings, oddness = statistical.assess(
            model, thing, [other for other in things if other is not thing], max(size)
        )
        rated.append(RatedObject(thing, (1 - oddness) * len(things) <= _MARKED_PHOTOS, oddness, ratings))
    return rated


def neighbours(picture: Image.Image, box: Box, settings: Settings) -> list[Thing]:
    """The objects around a box. It is painted over first, so that nothing of what it holds can be read."""
    hidden, finder = picture.copy(), settings.dataset.finder
    hidden.paste((128, 128, 128), box)
    found = (
        thing
        for thing in find_finder(finder).find(finder, hidden, settings)
        if thing.confidence >= _NEIGHBOUR_CONFIDENCE
    )
    return [thing for thing in found if overlap(thing.box, box) < _HIDDEN * area(thing.box)]


def suggestions(box: Box, others: Sequence[Thing], size: tuple[int, int], settings: Settings) -> dict[str, float]:
    """Each class's probability, the likeliest first."""
    probabilities = statistical.load(settings.context_model).probabilities(box, others, max(size))
    return dict(sorted(zip(CLASSES, probabilities, strict=True), key=lambda pair: -pair[1]))
