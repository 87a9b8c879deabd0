"""Makes the pictures of a report."""

from contextlib import suppress
from pathlib import Path

from overpaint.imaging.images import open_file
from overpaint.inputs.sources import Source, read_content
from overpaint.output import previews
from overpaint.runtime.errors import BadImage
from overpaint.tasks.shard import Shard, item_task

Shown = tuple[Source, Path | None]
"""With the file of its map, if it has one."""


@item_task
def preview_shard(shard: Shard[Shown], key: str, shown: Shown) -> None:
    source, map_file = shown
    urls = {"image": previews.data_url("jpeg", previews.thumbnail(read_content(source)))}
    if map_file:
        with suppress(BadImage):
            urls["heat"] = previews.data_url("png", previews.heat(open_file(map_file)))
    shard.partition.save(key, urls)
