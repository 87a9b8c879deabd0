"""COinCO's context enhancement, min(γP, 1) on objects that are out of context, and the two controls for it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from overpaint.context.objects import RatedObject
from overpaint.imaging.masks import Mask
from overpaint.locating.metrics import Map

PLAIN, ORACLE, PRACTICAL, EVERY_OBJECT, EVERYWHERE = "plain", "oracle", "practical", "every object", "everywhere"
PAPERS_GAMMA = 5


def regions(truth: Mask, out_of_context: bool | None, objects: Sequence[RatedObject] | None) -> dict[str, Mask]:
    """Where each setting boosts a map. The oracle is left out if `out_of_context` is None."""

    def union(chosen: Iterable[RatedObject]) -> Mask:
        region = np.zeros_like(truth)
        for left, top, right, bottom in (one.obj.box for one in chosen):
            region[top:bottom, left:right] = True
        return region

    found = {} if out_of_context is None else {ORACLE: truth & out_of_context}
    if objects is not None:
        # Not co-occurrence: of two objects that do not go together, it blames both.
        found[PRACTICAL] = union(
            one for one in objects if one.ratings["size"].violated or one.ratings["location"].violated
        )
        found[EVERY_OBJECT] = union(objects)
    return found | {EVERYWHERE: np.ones_like(truth)}


def enhanced(values: Map, boosted: Mapping[str, Mask], gammas: Sequence[float]) -> Iterator[tuple[str, float, Map]]:
    """By setting and γ, the plain map first. Where nothing is boosted, it is that very array."""
    yield PLAIN, 1, values
    for gamma in gammas:
        raised = np.minimum(values * np.float32(gamma), 1)
        yield from (
            (setting, gamma, np.where(region, raised, values) if region.any() else values)
            for setting, region in boosted.items()
        )
