"""The objects in images, found once for whichever flow needs them."""

from collections.abc import Iterator, Sequence

from overpaint.flows.execution.shards import cached_records
from overpaint.imaging.boxes import SceneObject
from overpaint.inputs.sources import Source
from overpaint.object_detectors import Found, find_object_detector
from overpaint.runtime.errors import BadImage
from overpaint.scanning import scoring
from overpaint.settings import Settings
from overpaint.tasks.objects import find_shard


def find_objects(sources: Sequence[Source], settings: Settings) -> Iterator[tuple[Source, Found | BadImage]]:
    name = settings.dataset.finder
    partition = settings.open_store().partition("objects", [scoring.VERSION, find_object_detector(name).describe(name)])
    for source, found in cached_records(find_shard, partition, sources, settings, "Finding objects"):
        if isinstance(found, BadImage):
            yield source, found
        else:
            objects = [SceneObject(label, tuple(box), confidence) for label, box, confidence in found["things"]]
            yield source, Found(objects, tuple(found["size"]), partition.path(source.sha256 or "", ".grey"))
