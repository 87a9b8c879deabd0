"""`auto`: `likeness`, and beside it what that is blind to: a decoder's grain in a photo, and a repainted region."""

from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from overpaint.detectors import Evidence, likeness, trace
from overpaint.engine.workspace import Workspace
from overpaint.imaging.marks import UNMARKED, from_odds, marked_share
from overpaint.likeness import traces
from overpaint.likeness.layout import GRAIN_LOGIT
from overpaint.repaint import weights as repaint_weights
from overpaint.settings import Settings

if TYPE_CHECKING:
    from overpaint.repaint.finder import Repaint

GIVES_MAP = True

_CLEAR_GRAIN = 1
_SURE_EVERYWHERE = np.full((1, 1), np.inf, np.float32)
_ALL_MARKED = [UNMARKED + 1 + level // 2 for level in range(256)]


def describe(settings: Settings) -> dict[str, object]:
    parts = {"likeness": likeness.describe(settings), "trace": trace.describe(settings)}
    return {"version": 7, **parts, "repaint": repaint_weights.describe()}


def trained_on(settings: Settings) -> list[str]:
    return likeness.trained_on(settings) + trace.trained_on(settings)


def detect(pictures: list[Image.Image], settings: Settings, workspace: Workspace | None = None) -> list[Evidence]:
    from overpaint.engine.hardware import Hardware
    from overpaint.repaint.finder import load_finder

    workspace = workspace or Workspace()
    looks, vectors = likeness.detect(pictures, settings, workspace), likeness.features_of(pictures, settings, workspace)
    doubtful = [index for index, look in enumerate(looks) if not traces.is_settled(look.score)]
    found = load_finder(Hardware.of(settings)).find([pictures[index] for index in doubtful])
    repaints = dict(zip(doubtful, found, strict=True))
    # The user's own network may know decoders that the shipped one does not.
    evidence, has_own_grain = [], not trace.has_shipped_weights(settings)
    for index, (picture, features) in enumerate(zip(pictures, vectors, strict=True)):
        grain = trace.mean_grain(picture, settings) if has_own_grain else features[GRAIN_LOGIT]
        evidence.append(_weigh(looks[index], traces.trusted_grain(grain, features), repaints.get(index), picture.size))
    return evidence


def _weigh(look: Evidence, grain: float, repaint: Repaint | None, size: tuple[int, int]) -> Evidence:
    reason = look.reason + "; its pixel grain has a decoder's trace" * (grain > _CLEAR_GRAIN)
    if not repaint:
        return Evidence(traces.whole_score(look.score, grain), reason, map=from_odds(_SURE_EVERYWHERE, size))
    found, map_ = traces.Traces(grain, repaint.odds), from_odds(repaint.where, size)
    score = found.score(look.score)
    if found.is_partial(look.score):
        region = f"a region scores {repaint.odds:+.1f} (untouched is about -4) and covers {marked_share(map_):.0%}"
        return Evidence(score, f"{region}; {look.reason}", "edited", map=map_)
    return Evidence(score, reason, map=map_.point(_ALL_MARKED) if score > 0 else map_)
