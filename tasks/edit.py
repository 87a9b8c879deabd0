"""Makes ReGap's edits ahead of scoring, so that an editor and the scoring models need not share memory."""

from overpaint.editors import edits
from overpaint.engine import reconstruction
from overpaint.imaging.conditions import degrade
from overpaint.imaging.texture import lack_of_evidence
from overpaint.inputs.sources import Source, read_picture
from overpaint.tasks.shard import Shard, item_task


@item_task
def edit_shard(shard: Shard[Source], sha256: str, source: Source) -> None:
    """The shard names the condition. The edits lie in partitions of their own, and this one lists them by file."""
    picture, made = degrade(read_picture(source), shard.details), []
    if not lack_of_evidence(picture):
        view = reconstruction.view(picture, shard.settings)
        made = [
            vars(edits.make(view, kind, shard.settings, shard.workspace.fresh())[0])
            for kind in shard.settings.edits.kinds
        ]
    shard.partition.save(sha256, made)
