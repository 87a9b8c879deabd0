"""From scores to metrics, for each row and generator."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from overpaint.bench.bias import bias_rows
from overpaint.bench.imported import read_scores
from overpaint.bench.metrics import Estimate, Group, estimate
from overpaint.bench.plan import DETECTORS
from overpaint.bench.scores import Row, Scores
from overpaint.runtime.errors import SetupError
from overpaint.settings import BenchSettings

_UNKNOWN = "unknown"  # how the images were saved that another tool scored
_FEWEST_OWN_REAL = 20
_REFERENCE_SEED = "aside"  # any other text would move every interval of the accuracy


@dataclass(frozen=True)
class Evaluated:
    row: Row
    unscored: int
    """Readable test images that have no score. They count as a typical real image's, so abstaining gains nothing."""
    metrics: dict[str | None, dict[str, Estimate]]
    """By generator, with their mean under None. Empty if no real image has a score."""


def evaluate(scores: Scores, bench: BenchSettings) -> list[Evaluated]:
    paths = [subject.path for subject in scores.subjects]
    stems = [file.stem for file in bench.imported]
    names = {file: file.stem if stems.count(file.stem) == 1 else str(file) for file in bench.imported}
    imported = [
        Row(table=DETECTORS, name=f"{name} (imported)", condition=_UNKNOWN, scores=read_scores(file, paths))
        for file, name in names.items()
    ]
    members: dict[tuple[str, str | None], list[int]] = defaultdict(list)
    for index, subject in enumerate(scores.subjects):
        if subject.format and subject.role == "calibrate":
            members["reference", None].append(index)
        elif subject.format and subject.label == "real":
            members["real", None].append(index)
            members["real", subject.generator].append(index)
        elif subject.format:
            members["fake", subject.generator].append(index)
    if not (members["real", None] and any(kind == "fake" for kind, _ in members)):
        raise SetupError(f"all the real or all the generated images of {scores.dataset} are unreadable")
    # By content, so that resamples do not depend on where the dataset lies or how it is listed.
    ordered = {key: sorted(found, key=lambda n: scores.subjects[n].sha256 or "") for key, found in members.items()}
    rows = [*scores.rows, *imported, *bias_rows(scores.subjects, bench.condition)]
    return [_evaluate(row, ordered, bench.resamples) for row in rows]


def _evaluate(row: Row, members: dict[tuple[str, str | None], list[int]], resamples: int) -> Evaluated:
    values = np.array(row.scores, np.float64)
    generators = sorted(name for kind, name in members if kind == "fake" and name)
    real = values[members["real", None]]
    unscored = int(np.isnan(real).sum() + sum(np.isnan(values[members["fake", name]]).sum() for name in generators))
    if np.isnan(real).all():
        return Evaluated(row, unscored, {})
    filled = np.nan_to_num(values, nan=np.nanmedian(real))
    # Another tool may simply not have been run on an image, which says nothing about its threshold.
    reference = (values if row.condition == _UNKNOWN else filled)[members.get(("reference", None), [])]

    def group(kind: str, generator: str) -> Group:
        own = kind == "fake" or len(members.get((kind, generator), [])) >= _FEWEST_OWN_REAL
        key = (kind, generator if own else None)
        return Group(str(key), filled[members[key]])

    scored = [name for name in generators if not np.isnan(values[members["fake", name]]).all()]
    pairs = {name: (group("real", name), group("fake", name)) for name in generators}
    metrics = estimate(pairs, Group(_REFERENCE_SEED, reference[~np.isnan(reference)]), resamples)
    if row.condition == _UNKNOWN and scored != generators:  # then there is no mean to rank it by
        metrics = {name: metrics[name] for name in scored}
    return Evaluated(row, unscored, metrics)
