"""Kernel ridge regression, which also gives each example's prediction from the other groups alone."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

Values = NDArray[np.float32]


class Solution(NamedTuple):
    coefficients: Values
    held_out: Values


def members(groups: Iterable[Hashable]) -> list[list[int]]:
    found = defaultdict(list)
    for index, group in enumerate(groups):
        found[group].append(index)
    return list(found.values())


def solve(covariance: Values, targets: Values, groups: Iterable[Hashable]) -> Solution:
    """`covariance` is the kernel plus the noise, and is overwritten. No noise may be shared between two groups.

    With H its inverse, refitting without the group g moves g's predictions from their targets by H[g, g] \\ (H y)[g]
    (Rasmussen and Williams, 2006, section 5.4.2, for blocks). So one inversion stands for a fit for every group.
    """
    inverse = linalg.inv(covariance.T, overwrite_a=True, check_finite=False)  # LAPACK works in place only on columns
    coefficients, held_out = inverse @ targets, targets.copy()
    for group in members(groups):
        held_out[group] -= np.linalg.solve(inverse[np.ix_(group, group)], coefficients[group])
    return Solution(coefficients, held_out)
