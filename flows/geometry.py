"""Images in, the decoder's geometry at each out."""

import json
from dataclasses import fields
from pathlib import Path
from typing import Any

from prefect import flow

from overpaint import geometry as measuring
from overpaint import hub, scoring
from overpaint.flows.shards import RUNNER, settle
from overpaint.inputs import discover, identify_all, path_text
from overpaint.settings import Settings
from overpaint.store import Store
from overpaint.tasks.geometry import geometry_shard


@flow(name="overpaint-geometry", task_runner=RUNNER)
def geometry(paths: list[Path], settings: Settings) -> list[dict[str, Any]]:
    """One row for each file and autoencoder."""
    sources, rows = identify_all(discover(paths).sources), []
    blank = dict.fromkeys(field.name for field in fields(measuring.Geometry))
    for name in settings.reconstruction.autoencoders:
        recipe = [measuring.VERSION, scoring.VERSION, hub.pin(name), settings.geometry.model_dump()]
        shelf = Store.under(settings.out).shelf("geometry", recipe)
        for source, found in settle(geometry_shard, shelf, ".json", sources, settings, "Measuring", name):
            measured = json.loads(found.read_bytes()) if isinstance(found, Path) else blank
            problem = None if isinstance(found, Path) else found.reason
            rows.append({"path": path_text(source.path), "autoencoder": name, **measured, "problem": problem})
    return rows
