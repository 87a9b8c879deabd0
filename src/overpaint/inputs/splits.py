"""Splits by content, so that a photo's side depends neither on its name nor on the order of a list."""

from collections.abc import Iterable
from typing import NamedTuple


class HashSplit(NamedTuple):
    digits: slice
    """Of the SHA-256 in hexadecimal."""
    buckets: int

    def place(self, sha256: str) -> float:
        """From 0 up to 1, evenly spread."""
        return int(sha256[self.digits], 16) % self.buckets / self.buckets

    def take(self, contents: Iterable[str], share: float = 0, at_least: int = 0) -> set[str]:
        """Those whose place is below `share`, and then the next ones until there are `at_least`."""
        ranked = sorted((self.place(sha256), sha256) for sha256 in contents)
        return {sha256 for rank, (place, sha256) in enumerate(ranked) if place < share or rank < at_least}


# A split of another split's part must read other digits, or all of that part could fall on one side.
# Datasets and weights exist that were split by these, so they must not change.
EVALUATION = HashSplit(slice(8), 16**8)
"""A built dataset's splits, and the photos that set a benchmark's threshold."""
TRAINING = HashSplit(slice(-1, None), 4)
"""The photos that the pipeline trains on."""
HELD_OUT = HashSplit(slice(4), 12)
"""Among training photos, those that the networks never see."""
