"""Images in, the decoder's geometry at each out."""

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from prefect import flow

from overpaint.engine import geometry as measuring
from overpaint.engine import hub
from overpaint.flows.execution.shards import cached_records
from overpaint.inputs.sources import discover, identify_all, path_text
from overpaint.runtime.errors import BadImage
from overpaint.scanning import scoring
from overpaint.settings import Settings
from overpaint.tasks.geometry import geometry_shard


@flow(name="overpaint-geometry")
def geometry(paths: Sequence[Path | str], settings: Settings) -> list[dict[str, Any]]:
    """One row for each file and autoencoder."""
    sources, rows = identify_all(discover(paths).sources), []
    blank = dict.fromkeys(field.name for field in fields(measuring.Geometry))
    for name in settings.reconstruction.autoencoders:
        recipe = [measuring.VERSION, scoring.VERSION, hub.pin(name), settings.geometry.model_dump()]
        partition = settings.open_store().partition("geometry", recipe)
        for source, found in cached_records(geometry_shard, partition, sources, settings, "Measuring", name):
            measured, problem = (blank, found.reason) if isinstance(found, BadImage) else (found, None)
            rows.append({"path": path_text(source.path), "autoencoder": name, **measured, "problem": problem})
    return rows
