"""Detection metrics with bootstrap intervals. A resample is a count for each image, so scores are sorted only once."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from overpaint.storage.store import fingerprint

METRICS = ("accuracy", "auroc", "ap", "tpr_at_1")
FEWEST_FOR_THRESHOLD = 19  # with fewer, not even their largest score passes 95% of new real images
_LOW_FPR = 0.01
_CHUNK = 100  # resamples at a time, to bound memory

Values = NDArray[np.float64]
Counts = NDArray[np.int64]


class Group(NamedTuple):
    name: str
    """Seeds its resamples, so that every detector, and every generator that shares the group, gets the same."""
    scores: Values


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def weighted_metrics(real: Values, fake: Values, reference: Values, counts: Sequence[Counts]) -> Values:
    """`METRICS` x resamples. `reference` are the other real images, which set the threshold for the accuracy.

    Accuracy and AP weigh the two classes equally, as GenImage does. The accuracy is NaN if `reference` is too small.
    """
    cumulated = map(_cumulated, (real, fake, reference), counts)
    (real, real_below), (fake, fake_below), (reference, reference_below) = cumulated
    weights = np.diff(fake_below) / len(fake)
    real_under, real_up_to = (real_below[:, np.searchsorted(real, fake, side)] for side in ("left", "right"))
    false_alarms, hits = len(real) - real_under, len(fake) - fake_below[:, np.searchsorted(fake, fake)]

    accuracy = np.full(len(weights), np.nan)
    if len(reference) >= FEWEST_FOR_THRESHOLD:
        # The conformal rank: a new real image lies at or below it 95 times in 100.
        thresholds = reference[(reference_below[:, 1:] < math.ceil(19 * (len(reference) + 1) / 20)).sum(1)]
        real_passed, fake_passed = (
            below[np.arange(len(below)), np.searchsorted(scores, thresholds, "right")] / len(scores)
            for scores, below in ((real, real_below), (fake, fake_below))
        )
        accuracy = (real_passed + 1 - fake_passed) / 2
    each = (
        (real_under + real_up_to) / (2 * len(real)),
        hits / np.maximum(hits + false_alarms * len(fake) / len(real), 1e-9),
        false_alarms <= _LOW_FPR * len(real),
    )
    return np.stack([accuracy, *((weights * values).sum(1) for values in each)])


def _cumulated(scores: Values, counts: Counts) -> tuple[Values, Counts]:
    """The scores in order, and for each resample how many lie before each place."""
    order = scores.argsort()
    return scores[order], np.pad(counts[:, order].cumsum(1), ((0, 0), (1, 0)))


def estimate(
    generators: Mapping[str, tuple[Group, Group]], reference: Group, resamples: int
) -> dict[str | None, dict[str, Estimate]]:
    """For each generator's real and generated images, and under None the mean over generators, with 95% intervals."""
    drawn: dict[str | None, Values] = {}
    for name, (real, fake) in generators.items():
        groups = real, fake, reference
        chunks = [
            weighted_metrics(
                real.scores, fake.scores, reference.scores, tuple(_counts(g, start, resamples) for g in groups)
            )
            for start in range(0, resamples + 1, _CHUNK)
        ]
        drawn[name] = np.concatenate(chunks, 1)
    drawn[None] = np.mean(list(drawn.values()), 0)
    return {
        name: {
            metric: Estimate(float(values[0]), *np.quantile(values[1:], [0.025, 0.975]).tolist())
            for metric, values in zip(METRICS, table, strict=True)
            if not np.isnan(values[0])
        }
        for name, table in drawn.items()
    }


def _counts(group: Group, start: int, resamples: int) -> Counts:
    """Resample 0 is the data as they are."""
    size, rows = len(group.scores), min(_CHUNK, resamples + 1 - start)
    picks = np.random.default_rng([int(fingerprint(group.name), 16), start]).integers(max(size, 1), size=(rows, size))
    if start == 0:
        picks[0] = np.arange(size)
    return np.bincount((picks + size * np.arange(rows)[:, None]).ravel(), minlength=rows * size).reshape(rows, size)
