"""The images that maps are scored on: a built dataset's, or those of any layout that has masks."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from overpaint.dataset.records import Attempt, Judgement, consensus
from overpaint.imaging.masks import Mask, read_mask
from overpaint.inputs.layouts import read_layout
from overpaint.runtime.errors import BadImage, SetupError
from overpaint.settings import Settings


@dataclass(frozen=True)
class Subject:
    path: Path
    mask: Path | None
    """None for an authentic image."""
    names: tuple[str, ...]
    """What another tool may have called its map, without the extension."""
    inverted: bool = False
    out_of_context: bool | None = None
    """None if the dataset has no context labels at all."""

    def truth(self, size: tuple[int, int]) -> Mask:
        if self.mask is None:
            return np.zeros(size[::-1], bool)
        if not (truth := read_mask(self.mask, size) != self.inverted).any():
            raise BadImage("its mask is empty")
        return truth


def read_subjects(dataset: Path, settings: Settings) -> list[Subject]:
    if (dataset / Attempt.FILE).exists():
        subjects = _built(dataset.resolve(), settings)
    else:
        samples = [sample for sample in read_layout(dataset) or [] if sample.role == "check"]
        edited = [sample for sample in samples if sample.mask and sample.label != "real"]
        real, generators = [sample for sample in samples if sample.label == "real"], {s.generator for s in edited}
        twins = [sample for sample in real if sample.generator in generators] or real
        root = (dataset if dataset.is_dir() else dataset.parent).absolute()
        subjects = [Subject(s.path, s.mask, _names(s.path, root), s.inverted) for s in edited]
        subjects += [Subject(s.path, None, _names(s.path, root)) for s in twins]
    if not any(subject.mask for subject in subjects):
        splits = ", ".join(settings.evaluation.splits)
        raise SetupError(f"{dataset} has no edited image with a mask to test on (evaluation.splits: {splits}).")
    return _unambiguous(list({subject.path: subject for subject in subjects}.values()))


def _unambiguous(subjects: list[Subject]) -> list[Subject]:
    """A name that several images could have is nobody's, except that an edit goes before its authentic namesakes."""
    claims = Counter((name, bool(subject.mask)) for subject in subjects for name in set(subject.names))

    def is_own(name: str, subject: Subject) -> bool:
        return claims[name, True] == 1 if subject.mask else (claims[name, True], claims[name, False]) == (0, 1)

    return [replace(s, names=tuple(n for n in s.names if is_own(n, s))) for s in subjects]


def _built(folder: Path, settings: Settings) -> list[Subject]:
    labels, subjects = consensus(Judgement.read(folder)), []
    for attempt in Attempt.read(folder):
        if attempt.image_path and attempt.mask_path and attempt.split in settings.evaluation.splits:
            image, odd = folder / attempt.image_path, labels.get(attempt.id, False) if labels else None
            subjects.append(
                Subject(
                    image, folder / attempt.mask_path, (str(attempt.photo_index), *_names(image, folder)), False, odd
                )
            )
            if attempt.twin_path:
                twin = folder / attempt.twin_path
                names = f"originals/{attempt.photo_index}", *_names(twin, folder)
                subjects.append(Subject(twin, None, names, False, False if labels else None))
    return subjects


def _names(path: Path, root: Path) -> tuple[str, ...]:
    """With all the folders below the dataset, and then with fewer and fewer."""
    folders = path.relative_to(root).parts[:-1] if path.is_relative_to(root) else path.parts[-2:-1]
    return tuple("/".join([*folders[n:], name]) for n in range(len(folders) + 1) for name in (path.name, path.stem))
