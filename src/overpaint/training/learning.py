"""From measured views to a weights file of `likeness`, its calibrations and its held-out figures."""

from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from overpaint.inputs.sources import Source
from overpaint.likeness import weights
from overpaint.output.tabular import MetricTable
from overpaint.scanning import scoring
from overpaint.scanning.calibration import calibration_path
from overpaint.settings import Settings
from overpaint.storage.store import write_atomically
from overpaint.training import fit_likeness, held_out, labelled, views


@dataclass(frozen=True)
class LearningSummary:
    weights: Path
    images: int
    """Those that it learnt from."""
    figures: MetricTable


def learn(
    files: Mapping[str, Path], sources: Mapping[str, Source], old: list[weights.Example], settings: Settings
) -> LearningSummary:
    """`old` are the examples of the weights to adapt; without any it starts from nothing."""
    features, new = views.load(files, sources)
    added_earlier = [example for example in old if example.added]
    labels = {example.content: labelled.CLASSES[example.generated] for example in (*added_earlier, *new)}
    labelled.require_both_classes(labels.values(), "without copies, known images and unusable files there are")
    if old:
        start = weights.load_head(weights.weights_path(settings))
        before = [
            *old,
            *(one.model_copy(update={"added": True}) for one in fit_likeness.scored(new, start.score(features))),
        ]
        head, examples = fit_likeness.adapt(start, before, features)
        figures = held_out.side_by_side(*(held_out.figures(one, len(old), settings.fpr) for one in (before, examples)))
    else:
        head, examples = fit_likeness.fit(features, new)
        figures = held_out.figures(examples, 0, settings.fpr)

    content = weights.pack(head, examples)
    # Named by its content, so that training again never replaces weights that scans refer to.
    write_atomically(path := settings.out / f"likeness-{sha256(content).hexdigest()[:8]}.safetensors", content)
    for detector in held_out.SCORES:
        using = settings.changed({"detector": detector, "likeness.weights": path, "trace.weights": None})
        calibration = held_out.calibration(examples, detector, scoring.configuration(using))
        if not (file := calibration_path(settings.out, calibration.configuration)).exists():  # it may be the user's
            calibration.save(file)
    return LearningSummary(path, len({example.content for example in new}), figures)
