"""The images that maps are scored on: a built dataset's, or those of any layout that has masks."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from overpaint.dataset.records import Attempt, Judgement, consensus
from overpaint.imaging.masks import Mask, read_mask
from overpaint.inputs.endings import Parts, endings, owners_by_ending, split_path
from overpaint.inputs.layouts import read_layout
from overpaint.runtime.errors import BadImage, SetupError
from overpaint.settings import Settings


@dataclass(frozen=True)
class GroundTruth:
    path: Path
    mask: Path | None
    """None for an authentic image."""
    names: tuple[str, ...]
    """What another tool may have called its map, without the map's extension."""
    inverted: bool = False
    out_of_context: bool | None = None
    """None if the dataset has no context labels at all."""

    def repainted(self, size: tuple[int, int]) -> Mask:
        if self.mask is None:
            return np.zeros(size[::-1], bool)
        if not (marked := read_mask(self.mask, size) != self.inverted).any():
            raise BadImage("its mask is empty")
        return marked


def read_truths(dataset: Path, settings: Settings) -> list[GroundTruth]:
    truths = _built(dataset.resolve(), settings) if (dataset / Attempt.FILE).exists() else _laid_out(dataset)
    if not any(truth.mask for truth in truths):
        splits = ", ".join(settings.evaluation.splits)
        raise SetupError(f"{dataset} has no edited image with a mask to test on (evaluation.splits: {splits}).")
    return _with_own_endings(list({truth.path: truth for truth in truths}.values()))


def _laid_out(dataset: Path) -> list[GroundTruth]:
    samples = [sample for sample in read_layout(dataset) or [] if sample.role == "check"]
    edited = [sample for sample in samples if sample.mask and sample.label != "real"]
    real, generators = [sample for sample in samples if sample.label == "real"], {s.generator for s in edited}
    authentic = [sample for sample in real if sample.generator in generators] or real
    root = (dataset if dataset.is_dir() else dataset.parent).absolute()
    return [
        *(GroundTruth(s.path, s.mask, _names(s.path, root), s.inverted) for s in edited),
        *(GroundTruth(s.path, None, _names(s.path, root)) for s in authentic),
    ]


def _built(folder: Path, settings: Settings) -> list[GroundTruth]:
    context, truths = consensus(Judgement.read(folder)), []
    for attempt in Attempt.read(folder):
        if attempt.image_path and attempt.mask_path and attempt.split in settings.evaluation.splits:
            image, odd = folder / attempt.image_path, context.get(attempt.id, False) if context else None
            names = str(attempt.photo_index), *_names(image, folder)
            truths.append(GroundTruth(image, folder / attempt.mask_path, names, out_of_context=odd))
            if attempt.twin_path:
                original = folder / attempt.twin_path
                names = f"originals/{attempt.photo_index}", *_names(original, folder)
                truths.append(GroundTruth(original, None, names, out_of_context=False if context else None))
    return truths


def _names(path: Path, root: Path) -> tuple[str, str]:
    """Below the dataset's folder, with the image's extension and without."""
    folders = path.relative_to(root).parts[:-1] if path.is_relative_to(root) else path.parts[-2:-1]
    return "/".join([*folders, path.name]), "/".join([*folders, path.stem])


def _with_own_endings(truths: list[GroundTruth]) -> list[GroundTruth]:
    """An ending that several images have is nobody's, except that an edit goes before its authentic namesakes."""
    edited, every = (
        owners_by_ending((truth.path, split_path(name)) for truth in some for name in truth.names)
        for some in ([truth for truth in truths if truth.mask], truths)
    )

    def own(truth: GroundTruth) -> list[Parts]:
        found = dict.fromkeys(ending for name in truth.names for ending in endings(split_path(name)))
        owners = edited if truth.mask else every
        return sorted((ending for ending in found if len(owners[ending]) == 1), key=len, reverse=True)

    return [replace(truth, names=tuple(map("/".join, own(truth)))) for truth in truths]
