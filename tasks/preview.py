"""Makes the pictures of a report."""

import json
from contextlib import suppress

from PIL import Image

from overpaint import previews
from overpaint.store import write_atomically
from overpaint.tasks.shard import Problems, Shard, decoded_sources, shard_task


@shard_task
def preview_shard(shard: Shard) -> Problems:
    """The shard's details give the file of each key's map, where it has one."""
    problems: Problems = {}
    for key, picture in decoded_sources(shard, problems):
        urls = {"image": previews.data_url("jpeg", previews.thumbnail(picture))}
        if shard.details[key]:
            with suppress(FileNotFoundError), Image.open(shard.settings.out / shard.details[key]) as map_:
                urls["heat"] = previews.data_url("png", previews.heat(map_))
        write_atomically(shard.shelf.path(key, ".json"), json.dumps(urls).encode())
    return problems
