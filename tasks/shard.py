"""The unit of work."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from PIL import Image
from prefect import Task, task

from overpaint.errors import BadImage
from overpaint.inputs import Source
from overpaint.interrupts import raise_if_interrupted
from overpaint.scoring import decode
from overpaint.settings import Settings
from overpaint.store import Shelf, fingerprint

Problems = dict[str, BadImage]
"""By key, the images that gave no artifact. They are never stored, since the cause may pass."""


@dataclass(frozen=True)
class Shard:
    shelf: Shelf
    sources: dict[str, Source]
    """By the key of the artifact to make."""
    settings: Settings
    details: Any = None
    """Whatever else the task needs."""


def shard_task(function: Callable[[Shard], Problems]) -> Task[[Shard], Problems]:
    return task(cache_key_fn=_store_key, persist_result=True)(function)


def decoded_sources(shard: Shard, problems: Problems) -> Iterator[tuple[str, Image.Image]]:
    """The pictures by key. Those that cannot be had go into `problems`."""
    for key, source in shard.sources.items():
        raise_if_interrupted()
        if isinstance(decoded := decode(source), BadImage):
            problems[key] = decoded
        else:
            yield key, decoded[0]


def _store_key(_: object, parameters: dict[str, Any]) -> str:
    shard = parameters["shard"]
    return fingerprint([shard.shelf.folder.parts[-2:], list(shard.sources)])
