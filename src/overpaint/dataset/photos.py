"""The photos that a build starts from, each matched with its annotations and its role."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from overpaint.dataset.annotations import Scene
from overpaint.dataset.files import FOLDERS
from overpaint.inputs import manifests
from overpaint.inputs.endings import match, split_path
from overpaint.inputs.labels import require_known_role
from overpaint.inputs.sources import Source, discover
from overpaint.runtime.errors import BadImage, SetupError

_MANIFEST = "manifest.csv"
_FOLDERS_UP = 2
_NOT_PHOTOS = ("generated", "edited", "mask")


def find_photos(images: Path, out: Path) -> tuple[list[Source], Path | None]:
    """With the manifest that describes them: `images` itself, or the nearest `manifest.csv` in or above that folder."""
    own = [out.resolve() / name for name in (*FOLDERS.values(), "contact-sheet.png")]
    if images.resolve() in own:
        raise SetupError(f"the dataset's own images would go into {images}. Choose another --out.")
    sources = [source for source in discover([images]).sources if not {source.path, source.path.parent} & {*own}]
    manifest = images if images.suffix.lower() in manifests.SUFFIXES else None
    nearby = [folder / _MANIFEST for folder in (images.resolve(), *images.resolve().parents[:_FOLDERS_UP])]
    for candidate in filter(_lists_images, nearby if images.is_dir() else []):
        listed = {source.path.resolve(): source for source in discover([candidate]).sources}
        known = [listed.get(source.path.resolve(), source) for source in sources]
        if any(source.role or source.label for source in known):
            sources = [replace(own, label=its.label, role=its.role) for own, its in zip(sources, known, strict=True)]
            manifest = candidate
            break
    for source in sources:
        require_known_role(source.role, manifest, source.path.name)
    # Other labels, such as the classes of a photo collection, say nothing against a photo.
    unreal = [source for source in sources if source.label in _NOT_PHOTOS]
    if len(unreal) == len(sources):
        raise SetupError(f"{images} holds no real photos, and only those are built from.")
    refused = {source.path: BadImage(f"it is labelled {source.label}") for source in unreal}
    return [replace(source, problem=source.problem or refused.get(source.path)) for source in sources], manifest


def _lists_images(file: Path) -> bool:
    """Other programs write files of this name too."""
    return file.is_file() and bool(re.search(rb"\bpath\b", file.read_bytes()[:2000].replace(b"\0", b""), re.IGNORECASE))


def photos_of(scenes: Sequence[Scene], sources: Sequence[Source]) -> Iterator[Source]:
    """For each scene the file whose path ends as its name does, or a source that says why there is none."""
    names, files = [split_path(scene.file_name) for scene in scenes], [split_path(str(s.path)) for s in sources]
    for scene, found in zip(scenes, match(names, files), strict=True):
        if found.unique is not None:
            yield sources[found.unique]
        else:
            count = len(found.candidates)
            reason = f"{count} files have this name" if count > 1 else "the photo is missing"
            yield Source(Path(scene.file_name), problem=BadImage(reason))
