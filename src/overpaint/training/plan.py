"""Which photos and pairs each step of training sees, and where in the store its result lies.

A partition is named by all that decides its content, so a changed setting redoes only the steps that it reaches.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from overpaint.engine import hub
from overpaint.inputs.sources import Source
from overpaint.inputs.splits import HELD_OUT
from overpaint.runtime.errors import SetupError
from overpaint.runtime.names import DINOV2
from overpaint.settings import Settings
from overpaint.storage.store import Partition, Store, write_atomically
from overpaint.training import fit_fusion, fit_grain, fit_region, fit_seams, fit_structure, pairs, roughen

_HELD_OUT_ONE_IN = HELD_OUT.buckets
_FEWEST_HELD_OUT = 3
_ROUGH_REPEATS = 3
_ROUGH_STEPS = 1 / 4  # of those that measure the structure of faithful pairs


@dataclass(frozen=True)
class PairFiles:
    faithful: list[Path]
    rough: list[Path]
    unseen: list[Path]
    """Those of the held-out photos, to which the fusion is fitted."""

    @property
    def fitted(self) -> list[Path]:
        return self.faithful + self.rough

    @property
    def often_rough(self) -> list[Path]:
        return self.faithful + self.rough * _ROUGH_REPEATS


class Photos:
    """The training photos, by SHA-256."""

    def __init__(self, photos: Mapping[str, Source]) -> None:
        _require(len(photos) >= _HELD_OUT_ONE_IN)
        self.all = photos
        held_out = HELD_OUT.take(photos, share=1 / _HELD_OUT_ONE_IN, at_least=_FEWEST_HELD_OUT)
        self.held_out = {sha256: photos[sha256] for sha256 in sorted(held_out)}

    def to_rebuild(self, rounds: int) -> dict[str, Source]:
        """By the key of the pairs to make."""
        return {f"{sha256}-{round_}": photo for round_ in range(rounds) for sha256, photo in self.all.items()}

    def to_roughen(self) -> dict[str, Source]:
        return {f"{sha256}-rough": self.all[sha256] for sha256 in sorted(self.all.keys() - self.held_out.keys())[::2]}

    def sort_pairs(self, rebuilt: Mapping[str, Path], rough: Mapping[str, Path]) -> PairFiles:
        unseen = {key: path for key, path in rebuilt.items() if key.partition("-")[0] in self.held_out}
        _require(all(any(map(pairs.unpack, files.values())) for files in (unseen, rough)))
        faithful = [path for key, path in rebuilt.items() if key not in unseen]
        return PairFiles(faithful, [*rough.values()], [*unseen.values()])


def _require(enough: bool) -> None:
    if not enough:
        raise SetupError(
            f"too few photos of {pairs.SIDE} px or more on each side: training needs {_HELD_OUT_ONE_IN}, and is "
            "of use only with hundreds. Add real photos."
        )


def measurements(files: PairFiles, settings: Settings) -> list[tuple[list[Path], int]]:
    """The faithful and the rough pairs, each with the number of steps for which their structure is measured."""
    steps = settings.train.structure_steps
    return [(files.faithful, steps), (files.rough, math.ceil(steps * _ROUGH_STEPS))]


@dataclass(frozen=True)
class Partitions:
    store: Store
    settings: Settings

    def pairs(self) -> Partition:
        return self.store.partition("pairs", self._recipe())

    def rough_pairs(self) -> Partition:
        return self.store.partition("rough-pairs", [self._recipe(), roughen.VERSION])

    def features(self, pair_files: Iterable[Path]) -> Partition:
        recipe = [fit_structure.VERSION, hub.pin(DINOV2), self.settings.train.seed]
        return self.store.partition("features", [recipe, self.store.names(pair_files)])

    def structure(self, *features: Sequence[Path]) -> Partition:
        return self.store.partition("structure", [*map(self.store.names, features)])

    def grain(self, files: PairFiles) -> Partition:
        origin = [fit_grain.VERSION, self.settings.train.grain_steps, self.store.names(files.fitted)]
        return self.store.partition("grain", origin)

    def seams(self, grain: Path) -> Partition:
        origin = [fit_seams.VERSION, self.settings.train.seam_steps, self.store.names([grain])]
        return self.store.partition("seams", origin)

    def region(self, structure: Path, files: PairFiles) -> Partition:
        origin = [fit_region.VERSION, self.settings.train.region_steps, self.store.names([structure, *files.fitted])]
        return self.store.partition("region", origin)

    def trace(self, parts: Iterable[Path], files: PairFiles) -> Partition:
        origin = [fit_fusion.VERSION, self.store.names([*parts, *files.unseen])]
        return self.store.partition("trace", origin)

    def _recipe(self) -> dict[str, object]:
        train = self.settings.train
        return {"version": pairs.VERSION, "seed": train.seed, "autoencoders": [*map(hub.pin, train.autoencoders)]}


def export(weights: Path, out: Path) -> Path:
    """Named after its partition, so that training again never replaces weights that scans and calibrations refer to."""
    target = out / f"trace-{weights.parent.name[:8]}.safetensors"
    write_atomically(target, weights.read_bytes())
    return target
