"""From feature vectors to scores: about -1 for a real picture, and 1 for a generated one.

The score is linear in all the features, plus a Gaussian kernel against the training pictures in a small random
projection. Keeping those few numbers of each picture is what lets the head learn more without them.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from overpaint.likeness.layout import KERNEL_COLUMNS, KERNEL_GAINS, Vectors

_FURTHEST = 5  # deviations; a feature that hardly varied in training must not decide alone


@dataclass(frozen=True)
class Head:
    centre: NDArray[np.float32]
    spread: NDArray[np.float32]
    linear: NDArray[np.float32]
    bias: NDArray[np.float32]
    projection: NDArray[np.float32]
    anchors: Vectors
    """The training pictures, projected."""
    coefficients: NDArray[np.float32]

    def standardise(self, features: Vectors) -> Vectors:
        return standardise(features, self.centre, self.spread)

    def score(self, features: Vectors) -> NDArray[np.float32]:
        standard = self.standardise(features)
        nearness = kernel(project(standard, self.projection), self.anchors)
        return standard @ self.linear + nearness @ self.coefficients + self.bias


def standardise(features: Vectors, centre: NDArray[np.float32], spread: NDArray[np.float32]) -> Vectors:
    standard = features - centre
    standard /= spread
    return standard.clip(-_FURTHEST, _FURTHEST, out=standard)


def project(standard: Vectors, projection: NDArray[np.float32]) -> Vectors:
    projected = (standard[:, KERNEL_COLUMNS] * KERNEL_GAINS) @ projection
    return projected / np.linalg.norm(projected, axis=1, keepdims=True)


def kernel(first: Vectors, second: Vectors) -> NDArray[np.float32]:
    """exp(-|x - y|²) for vectors of length 1. In place, since in training it is the square of all the pictures."""
    exponents = first @ second.T
    exponents -= 1
    exponents *= 2
    return np.exp(exponents, out=exponents)
