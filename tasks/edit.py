"""Makes ReGap's edits ahead of scoring, so that an editor and the scoring models need not share memory."""

from overpaint import edits, reconstruction
from overpaint.conditions import degrade
from overpaint.inputs import Source, read_picture
from overpaint.tasks.shard import Shard, item_task
from overpaint.texture import lack_of_evidence
from overpaint.workspace import Workspace


@item_task
def edit_shard(shard: Shard[Source], sha256: str, source: Source) -> None:
    """The shard names the condition. The edits lie on shelves of their own, and this one lists them by file."""
    picture, made = degrade(read_picture(source), shard.details), []
    if not lack_of_evidence(picture):
        view = reconstruction.view(picture, shard.settings)
        with Workspace(shard.shelf.store).shared():
            made = [vars(edits.make(view, kind, shard.settings)[0]) for kind in shard.settings.edits.kinds]
    shard.shelf.save(sha256, made)
