"""An image's outcome as files in the store: one JSON record, and a PNG for each map."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from overpaint.detectors import Evidence
from overpaint.editors import Edit, edits
from overpaint.imaging import declared
from overpaint.imaging.declared import Declaration
from overpaint.imaging.images import encode
from overpaint.scanning.scoring import VERSION, Outcome
from overpaint.settings import Settings
from overpaint.storage.store import Partition, Store, write_atomically

MAPS = ("map", "error_map")


def outcome_partition(store: Store, configuration: Mapping[str, object]) -> Partition:
    return store.partition("scores", [configuration, declared.VERSION])


def edit_list_partition(store: Store, condition: str, settings: Settings) -> Partition:
    """For each file, a list of the edits that were made of it."""
    recipes = [edits.describe(kind, settings) for kind in settings.edits.kinds]
    view = [VERSION, condition, settings.reconstruction.view, settings.reconstruction.size]
    return store.partition("edits", [view, recipes])


def save_outcome(partition: Partition, sha256: str, outcome: Outcome) -> None:
    maps = {name: image for name in MAPS if (image := getattr(outcome.evidence, name, None))}
    for name, image in maps.items():
        write_atomically(partition.path(sha256, f".{name}.png"), encode(image, "PNG", compress_level=1))
    bare = replace(outcome, evidence=outcome.evidence and replace(outcome.evidence, map=None, error_map=None))
    # The record goes last: once it exists, so do its maps.
    partition.save(sha256, {**vars(bare), "maps": list(maps)})


def load_outcome(partition: Partition, sha256: str) -> tuple[Outcome, dict[str, Path]] | None:
    """The outcome and the files of its maps, which stay unread. None unless all of it is there."""
    try:
        record = partition.load(sha256)
    except (FileNotFoundError, ValueError):
        return None
    maps = {name: partition.path(sha256, f".{name}.png") for name in record.pop("maps")}
    record["evidence"] = record["evidence"] and Evidence(**record["evidence"])
    record["declaration"] = record["declaration"] and Declaration(**record["declaration"])
    record["edits"] = tuple(Edit(**edit) for edit in record.get("edits", []))
    return (Outcome(**record), maps) if all(path.exists() for path in maps.values()) else None
