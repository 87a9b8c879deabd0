"""Makes ReGap's edits ahead of scoring, so that an editor and the scoring models need not share memory."""

import json
from dataclasses import dataclass

from overpaint import edits, reconstruction
from overpaint.conditions import degrade
from overpaint.settings import Settings
from overpaint.store import Store, write_atomically
from overpaint.tasks.shard import Problems, Shard, decoded_sources, shard_task
from overpaint.texture import lack_of_evidence
from overpaint.workspace import Workspace


@dataclass(frozen=True)
class Order:
    condition: str
    settings: Settings


@shard_task
def edit_shard(shard: Shard) -> Problems:
    """The edits lie on their own shelves, by the pixels that they started from. This one lists them by file."""
    order: Order = shard.details
    problems: Problems = {}
    workspace = Workspace(Store.under(shard.settings.out))
    for sha256, photo in decoded_sources(shard, problems):
        picture, made = degrade(photo, order.condition), []
        if not lack_of_evidence(picture):
            view = reconstruction.view(picture, order.settings)
            with workspace.shared():
                made = [vars(edits.make(view, kind, order.settings)[0]) for kind in order.settings.edits.kinds]
        write_atomically(shard.shelf.path(sha256, ".json"), json.dumps(made).encode())
    return problems
