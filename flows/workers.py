"""Where tasks run: on a thread of this process, or on the Ray cluster that `ray.address` names."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol, TypeVar

from prefect import Task
from prefect.futures import PrefectFuture
from prefect.task_runners import ThreadPoolTaskRunner

from overpaint.errors import SetupError
from overpaint.settings import Settings
from overpaint.store import MARKER, Shelf

Value = TypeVar("Value")


class Workers(Protocol):
    def capacity(self) -> int:
        """How many tasks to keep submitted."""

    def submit(self, task: Task[..., Any], parameters: dict[str, Any]) -> PrefectFuture[Any]: ...


class _Thread(ThreadPoolTaskRunner[Any]):
    def capacity(self) -> int:
        return 1  # a model already uses every core


@contextmanager
def workers(settings: Settings, shelf: Shelf, inputs: list[Path]) -> Iterator[Workers]:
    """For one step, which fills this shelf and reads files such as these."""
    if not settings.ray.address:
        with _Thread(max_workers=1) as thread:
            yield thread
        return
    if not find_spec("prefect_ray"):
        raise SetupError("ray.address needs Ray. In the checkout: pip install '.[ray]'")
    from overpaint.flows.cluster import connected

    with connected(settings, [shelf.store.root / MARKER, *inputs]) as cluster:
        yield cluster


def run(task: Task[..., Value], shelf: Shelf, settings: Settings, **parameters: object) -> Value:
    """A step that is one task, which takes the shelf and the settings beside these parameters."""
    with workers(settings, shelf, []) as pool:
        return pool.submit(task, {**parameters, "shelf": shelf, "settings": settings}).result()
