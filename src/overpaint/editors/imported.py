"""`folder:DIR`: edits that were made elsewhere, in the layout that `overpaint edit` writes.

`DIR/original/NAME.png` is a picture as `regap` sees it, and `DIR/KIND/NAME.png` its edit, in any format and size.
`NAME.mask.png` and `NAME.txt` beside the edit may give its mask and prompt.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from overpaint.editors import FailedEdit, Repainted, Request
from overpaint.engine.model_cache import cached_model
from overpaint.engine.workspace import digest
from overpaint.imaging.images import open_file
from overpaint.imaging.masks import read_mask
from overpaint.inputs.sources import IMAGE_SUFFIXES
from overpaint.runtime.errors import BadImage, SetupError
from overpaint.runtime.names import FOLDER_PREFIX
from overpaint.settings import Settings
from overpaint.storage.store import folder_digest

ORIGINALS = "original"
_SAVING_NOISE = 4  # levels that resizing and compression may move the mean of a 16 px block


class _Index(NamedTuple):
    names: dict[str, str]
    """By the digest of the original's pixels."""
    files: dict[tuple[str, str], Path]
    """By subfolder and name."""


def describe(name: str, settings: Settings) -> dict[str, object]:
    return {"editor": f"imported@{folder_digest(_folder(name))}", "version": 1}


def edit(name: str, request: Request, settings: Settings) -> Repainted:
    folder = _folder(name)
    names, files = _index(folder, (request.described or describe(name, settings))["editor"])
    stem = names.get(digest(request.picture))
    if stem is None:
        raise FailedEdit(f"no picture in {folder / ORIGINALS} has the pixels of this one's view")
    if (path := files.get((request.kind, stem))) is None:
        raise FailedEdit(f"{folder / request.kind} has no image named {stem}")
    size, notes = request.mask.size, path.with_name(f"{stem}.txt")
    try:
        edited = open_file(path).resize(size, Image.Resampling.LANCZOS)
        mask_file = files.get((request.kind, f"{stem}.mask"))
        mask = Image.fromarray(read_mask(mask_file, size)).convert("L") if mask_file else None
    except BadImage as problem:
        raise FailedEdit(f"{path}: {problem.reason}") from problem
    before, after = (np.asarray(image.reduce(16), np.int16) for image in (Image.fromarray(request.picture), edited))
    if np.abs(after - before).max() <= _SAVING_NOISE:
        raise FailedEdit("the picture came back unchanged, apart from being saved again")
    return Repainted(
        np.asarray(edited), mask, notes.read_text("utf-8-sig", "replace").strip() if notes.exists() else ""
    )


def _folder(name: str) -> Path:
    folder = Path(name.removeprefix(FOLDER_PREFIX)).expanduser()
    if not (folder / ORIGINALS).is_dir():
        raise SetupError(f"{folder / ORIGINALS} is not a folder. `overpaint edit` writes the layout that imports need.")
    return folder


@cached_model(most=3)
def _index(folder: Path, _contents: object) -> _Index:
    index = _Index({}, {})
    for path in (path for path in sorted(folder.glob("*/*")) if path.suffix.lower() in IMAGE_SUFFIXES):
        if (other := index.files.setdefault((path.parent.name, path.stem), path)) != path:
            raise SetupError(f"{other} and {path.name} have the same name. Delete the one that is not your edit.")
    for (subfolder, stem), path in index.files.items():
        if subfolder == ORIGINALS:
            try:
                index.names[digest(np.asarray(open_file(path)))] = stem
            except BadImage:
                continue  # its picture then gets a failed edit that names this folder
    return index
