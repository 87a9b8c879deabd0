"""`auto`: `trace` on every image, and the ten times dearer `turn` only where `trace` is in doubt."""

from dataclasses import replace

from PIL import Image

from overpaint.detectors import Evidence, trace, turn
from overpaint.engine.workspace import Workspace
from overpaint.settings import Settings
from overpaint.tracer.weights import read_card, weights_path

GIVES_MAP, trained_on = trace.GIVES_MAP, trace.trained_on

# On the scale of `trace`, where the 95th percentile of real photos is 1 and the 99th about 1.5: the scores at
# which `turn` can change a verdict.
_DOUBTFUL, _DECISIVE = 0.7, 1.6
# `turn` is blind to other families, so it only adds suspicion, from twice its own 95th percentile, which few photos
# reach. Stripes and print can fool it badly, so it never adds enough to convict alone.
_TURN_FROM, _TURN_WEIGHT, _TURN_MOST = 2, 0.4, 0.8
_DIRECTIONAL = 0.1  # the other autoencoders' gap, as on a page of print, from which `turn` is not believed


def describe(settings: Settings) -> dict[str, object]:
    return {"version": 4, "trace": trace.describe(settings), "turn": turn.describe(settings)}


def detect(pictures: list[Image.Image], settings: Settings, workspace: Workspace | None = None) -> list[Evidence]:
    fusion = read_card(weights_path(settings)).fusion
    evidence = trace.detect(pictures, settings, workspace)
    # One tile, chosen for its texture, has nothing to say about a suspected region elsewhere.
    doubtful = [
        index
        for index, found in enumerate(evidence)
        if _DOUBTFUL <= found.score < _DECISIVE and found.kind == "generated"
    ]
    for index, (turned, shared) in zip(
        doubtful, turn.measure([pictures[index] for index in doubtful], settings, workspace), strict=True
    ):
        first = evidence[index]
        added = min(_TURN_WEIGHT * (fusion.turn_scale(turned.score) - _TURN_FROM), _TURN_MOST)
        if added > 0 and shared < _DIRECTIONAL:
            score = min(first.score + added, _DECISIVE)  # never past an image that was too clear to need `turn`
            reason = f"{first.reason}; {turned.reason}"
            evidence[index] = replace(first, score=score, reason=reason, family=turned.family)
    return evidence
