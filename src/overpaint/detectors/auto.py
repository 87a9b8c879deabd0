"""`auto`: `likeness`, and beside it what that is blind to: a decoder's grain in a photo, and a repainted region."""

from PIL import Image

from overpaint.detectors import Evidence, likeness, trace
from overpaint.engine.workspace import Workspace
from overpaint.likeness.traces import find_traces
from overpaint.settings import Settings
from overpaint.tracer.weights import read_card, weights_path

GIVES_MAP = True

_CLEAR_GRAIN = 1
# The map's second half costs more than all the rest, and on pictures of 1.5 megapixels it is as good at this size.
_STRUCTURE_PIXELS = 512 * 512


def describe(settings: Settings) -> dict[str, object]:
    return {"version": 5, "likeness": likeness.describe(settings), "trace": trace.describe(settings)}


def trained_on(settings: Settings) -> list[str]:
    return likeness.trained_on(settings) + trace.trained_on(settings)


def detect(pictures: list[Image.Image], settings: Settings, workspace: Workspace | None = None) -> list[Evidence]:
    from overpaint.engine.hardware import Hardware
    from overpaint.tracer.reader import load_tracer

    path, workspace = weights_path(settings), workspace or Workspace()
    tracer, fusion = load_tracer(path, Hardware.of(settings)), read_card(path).fusion
    evidence = []
    for picture, look in zip(pictures, likeness.detect(pictures, settings, workspace), strict=True):
        readings = tracer.read(picture, _STRUCTURE_PIXELS)
        traces = find_traces(
            picture, readings.grain, readings.seams, likeness.features_of(picture, settings, workspace)
        )
        marks, (whole, region) = trace.mark(readings, fusion, picture.size), traces.scores(look.score)
        # The grain is left out of this, since a large repainted region raises it too.
        if region > max(look.score, 0) and marks.is_partial:
            evidence.append(Evidence(max(whole, region), marks.reason, "edited", map=marks.map))
        else:
            decoded = traces.grain > _CLEAR_GRAIN or region > max(whole, 0)
            reason = look.reason + "; its pixel grain has a decoder's trace" * decoded
            evidence.append(Evidence(max(whole, region), reason, map=marks.map))
    return evidence
