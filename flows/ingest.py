"""The pipeline's data in, one manifest out, in which every image has a label and a role."""

from dataclasses import replace
from pathlib import Path

from prefect import flow

from overpaint.bench import embedded
from overpaint.bench.selection import distinct, limited, with_threshold_photos
from overpaint.bench.tables import RECONSTRUCTED
from overpaint.engine import hub
from overpaint.flows.execution.shards import cached_files
from overpaint.imaging.images import encode
from overpaint.inputs.layouts import LABELS, Sample, read_layout
from overpaint.inputs.sources import Source, discover, identify
from overpaint.output.tabular import save_csv
from overpaint.scanning import scoring
from overpaint.settings import Settings
from overpaint.storage.store import Store, write_atomically
from overpaint.tasks.bench import RECONSTRUCTION_SIDE, reconstruction_shard

PHOTOS = "photos.csv"
"""Beside the manifest: the whole photos that a dataset is built from."""

Images = list[tuple[Sample, Source]]


@flow(name="overpaint-ingest")
def ingest(manifest: Path, settings: Settings) -> None:
    """Images that have to be made are written beside the manifest. A dataset's own are only listed."""
    data, folder = settings.pipeline.data, manifest.parent.resolve()
    if settings.pipeline.is_embedded:
        samples = []
        for role, name, crop in embedded.crops(data):
            samples.append(Sample(folder / "crops" / f"{name}.png", "real", "photos", role))
            write_atomically(samples[-1].path, encode(crop, "PNG"))
    else:
        samples = read_layout(data) or [Sample(s.path, "real", "photos") for s in discover([data]).sources]
    labelled = (sample for sample in samples if sample.label in LABELS.values())
    images = with_threshold_photos(_with_training_photos(distinct(limited(labelled, settings.pipeline.limit))))
    photos = [(sample, source) for sample, source in images if sample.label == "real"]
    if settings.pipeline.is_embedded:  # crops hold no whole objects
        whole = {folder / "photos" / f"{name}.png": photo for name, photo in embedded.scenes()}
        for path, photo in whole.items():
            write_atomically(path, encode(photo, "PNG"))
        photos = distinct([Sample(path, "real", "photos", "train") for path in whole])
    _write_manifest(manifest.with_name(PHOTOS), photos)
    if all(sample.label == "real" for sample, _ in images):
        images = _with_twins(images, folder, settings)
    _write_manifest(manifest, images)


def _write_manifest(manifest: Path, images: Images) -> None:
    folder = manifest.parent.resolve()
    rows: list[list[str | None]] = [["path", "label", "generator", "role", "sha256"]]  # a digest tells DVC of a change
    for sample, source in images:
        path = sample.path.relative_to(folder) if sample.path.is_relative_to(folder) else sample.path
        rows.append([path.as_posix(), sample.label, sample.generator, sample.role, source.sha256])
    save_csv(manifest, rows)


def _with_training_photos(images: Images) -> Images:
    """Unless the dataset has real images for training, a quarter of its real ones go there, by their content."""
    if any((sample.label, sample.role) == ("real", "train") for sample, _ in images):
        return images
    taken = {
        s.sha256
        for sample, s in images
        if (sample.label, sample.role) == ("real", "check") and s.sha256 and int(s.sha256, 16) % 4 == 0
    }
    return [(replace(sample, role="train") if source.sha256 in taken else sample, source) for sample, source in images]


def _with_twins(images: Images, folder: Path, settings: Settings) -> Images:
    """Photos alone have no generated class, so each test photo gives its centre and a reconstruction of that."""
    tested = {source.sha256: source for sample, source in images if sample.role == "check" and source.sha256}
    kept = [(sample, source) for sample, source in images if sample.role != "check"]
    names = settings.pipeline.autoencoders
    for turn, name in enumerate(names):
        partition = Store.under(settings.out).partition("twins", [scoring.VERSION, RECONSTRUCTION_SIDE, hub.pin(name)])
        share = {key: tested[key] for key in list(tested)[turn :: len(names)]}
        for key in cached_files(
            reconstruction_shard, partition, ".png", share, settings, "Making reconstructions", name
        ):
            for label, generator, suffix in (
                ("real", "photos", ".real.png"),
                ("generated", RECONSTRUCTED + Path(name).name, ".png"),
            ):
                path = folder / label / f"{key[:16]}.png"
                write_atomically(path, partition.path(key, suffix).read_bytes())
                kept.append((Sample(path, label, generator), identify(Source(path))))
    return kept
