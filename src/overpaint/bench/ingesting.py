"""The pipeline's data as manifests. Images that have to be made go into `folder`; a dataset's own are only listed."""

from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from overpaint.bench import embedded
from overpaint.bench.selection import Images, distinct, limited, with_threshold_photos, with_training_photos
from overpaint.bench.tables import RECONSTRUCTED
from overpaint.imaging.images import encode
from overpaint.inputs.labels import LABELS
from overpaint.inputs.layouts import Sample, read_layout
from overpaint.inputs.sources import Source, discover, identify
from overpaint.output.tabular import save_csv
from overpaint.settings import PipelineSettings
from overpaint.storage.store import Partition, write_atomically

_PHOTOS = "photos"  # the generator of real images that are set against no particular one


def read_images(chosen: PipelineSettings, folder: Path) -> Images:
    """Each content once, with a label and a role."""
    if chosen.is_embedded:
        samples = [_saved(crop, folder / "crops", name, role) for role, name, crop in embedded.crops(chosen.data)]
    else:
        samples = read_layout(chosen.data) or [Sample(s.path, "real", _PHOTOS) for s in discover([chosen.data]).sources]
    labelled = (sample for sample in samples if sample.label in LABELS)
    return with_threshold_photos(with_training_photos(distinct(limited(labelled, chosen.limit))))


def whole_photos(images: Images, chosen: PipelineSettings, folder: Path) -> Images:
    """Those that a dataset is built from. The embedded crops hold no whole objects, so other photos stand in."""
    if chosen.is_embedded:
        return distinct([_saved(photo, folder / "photos", name, "train") for name, photo in embedded.scenes()])
    return [(sample, source) for sample, source in images if sample.label == "real"]


def deal_test_photos(images: Images, autoencoders: tuple[str, ...]) -> Iterator[tuple[str, dict[str, Source]]]:
    """Each autoencoder with its share of them, by content."""
    tested = [*{s.sha256: s for sample, s in images if sample.role == "check" and s.sha256}.items()]
    for turn, name in enumerate(autoencoders):
        yield name, dict(tested[turn :: len(autoencoders)])


def copy_pair(sha256: str, autoencoder: str, partition: Partition, folder: Path) -> Images:
    """A photo's centre and the reconstruction of that, from the store."""
    classes = ("real", _PHOTOS, ".real.png"), ("generated", RECONSTRUCTED + Path(autoencoder).name, ".png")
    pair = []
    for label, generator, suffix in classes:
        path = folder / label / f"{sha256[:16]}.png"
        write_atomically(path, partition.path(sha256, suffix).read_bytes())
        pair.append((Sample(path, label, generator), identify(Source(path))))
    return pair


def write_manifest(manifest: Path, images: Images) -> None:
    folder = manifest.parent.resolve()
    rows: list[list[str | None]] = [["path", "label", "generator", "role", "sha256"]]  # a digest tells DVC of a change
    for sample, source in images:
        path = sample.path.relative_to(folder) if sample.path.is_relative_to(folder) else sample.path
        rows.append([path.as_posix(), sample.label, sample.generator, sample.role, source.sha256])
    save_csv(manifest, rows)


def _saved(photo: Image.Image, folder: Path, name: str, role: str) -> Sample:
    write_atomically(path := folder / f"{name}.png", encode(photo, "PNG"))
    return Sample(path, "real", _PHOTOS, role)
