"""The pipeline's data in, one manifest out, in which every image has a label and a role."""

from pathlib import Path

from prefect import flow

from overpaint.bench import ingesting
from overpaint.bench.selection import Images
from overpaint.engine import hub
from overpaint.flows.execution.shards import cached_files
from overpaint.scanning import scoring
from overpaint.settings import Settings
from overpaint.storage.store import Store
from overpaint.tasks.bench import RECONSTRUCTION_SIDE, reconstruction_shard

PHOTOS = "photos.csv"
"""Beside the manifest: the whole photos that a dataset is built from."""


@flow(name="overpaint-ingest")
def ingest(manifest: Path, settings: Settings) -> None:
    folder = manifest.parent.resolve()
    images = ingesting.read_images(settings.pipeline, folder)
    ingesting.write_manifest(manifest.with_name(PHOTOS), ingesting.whole_photos(images, settings.pipeline, folder))
    if all(sample.label == "real" for sample, _ in images):
        images = _with_reconstructions(images, folder, settings)
    ingesting.write_manifest(manifest, images)


def _with_reconstructions(images: Images, folder: Path, settings: Settings) -> Images:
    """Photos alone have no generated class, so each test photo gives way to its centre and a reconstruction of that."""
    kept = [(sample, source) for sample, source in images if sample.role != "check"]
    for name, photos in ingesting.deal_test_photos(images, settings.pipeline.autoencoders):
        # Existing stores know the step by this name.
        partition = Store.under(settings.out).partition("twins", [scoring.VERSION, RECONSTRUCTION_SIDE, hub.pin(name)])
        made = cached_files(reconstruction_shard, partition, ".png", photos, settings, "Making reconstructions", name)
        kept += [image for sha256 in made for image in ingesting.copy_pair(sha256, name, partition, folder)]
    return kept
