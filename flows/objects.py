"""The objects in images, found once for whichever flow needs them."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from overpaint.flows.execution.shards import settle
from overpaint.imaging.boxes import Thing
from overpaint.inputs.sources import Source
from overpaint.object_detectors import find_finder
from overpaint.runtime.errors import BadImage
from overpaint.scanning import scoring
from overpaint.settings import Settings
from overpaint.storage.store import Store
from overpaint.tasks.objects import find_shard


class Found(NamedTuple):
    things: list[Thing]
    size: tuple[int, int]
    thumbnail: Path


def find_objects(sources: Sequence[Source], settings: Settings) -> Iterator[tuple[Source, Found | BadImage]]:
    name = settings.dataset.finder
    shelf = Store.of(settings).shelf("objects", [scoring.VERSION, find_finder(name).describe(name)])
    for source, found in settle(find_shard, shelf, sources, settings, "Finding objects"):
        if isinstance(found, BadImage):
            yield source, found
        else:
            things = [Thing(label, tuple(box), confidence) for label, box, confidence in found["things"]]
            yield source, Found(things, tuple(found["size"]), shelf.path(source.sha256 or "", ".grey"))
