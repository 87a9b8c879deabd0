"""Runs a task over whatever the store lacks."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from prefect import Task
from prefect.task_runners import ThreadPoolTaskRunner
from prefect.utilities.annotations import quote

from overpaint.errors import BadImage
from overpaint.inputs import Source
from overpaint.progress import progress_bar
from overpaint.settings import Settings
from overpaint.store import Shelf, Store
from overpaint.tasks.shard import Problems, Shard

# One shard at a time: a model already uses every core.
RUNNER: ThreadPoolTaskRunner = ThreadPoolTaskRunner(max_workers=1)  # type: ignore[type-arg]
_POLL_S = 1


def fill_shelf(
    task: Task[[Shard], Problems],
    shelf: Shelf,
    sources: Mapping[str, Source],
    is_stored: Callable[[str], bool],
    settings: Settings,
    activity: str,
    details: object = None,
) -> Iterator[tuple[list[str], Problems]]:
    """Yields keys as they are settled, with the problems among them: first all that were stored, then each shard."""
    missing = [key for key in sources if not is_stored(key)]
    yield sorted(sources.keys() - set(missing)), {}
    task = task.with_options(result_storage=Store.under(settings.out).root / "prefect")
    with progress_bar(activity, len(missing)) as show:
        for start in range(0, len(missing), settings.shard_size):
            keys = missing[start : start + settings.shard_size]
            shard = Shard(shelf, {key: sources[key] for key in keys}, settings, details)
            for attempt in (task, task.with_options(refresh_cache=True)):
                future = attempt.submit(quote(shard))  # type: ignore[call-overload]
                while not future.state.is_final():
                    future.wait(_POLL_S)
                    show(start + sum(map(is_stored, keys)))
                problems = future.result()
                # The store is the authority: a cache hit counts only if its artifacts are really there.
                if future.state.name != "Cached" or all(map(is_stored, keys)):
                    break
            yield keys, problems


def ensure(
    task: Task[[Shard], Problems],
    shelf: Shelf,
    suffix: str,
    sources: Mapping[str, Source],
    settings: Settings,
    activity: str,
    details: object = None,
) -> dict[str, Path]:
    """Like `fill`, and returns all the files that could be made."""
    problems = fill(task, shelf, suffix, sources, settings, activity, details)
    return {key: shelf.path(key, suffix) for key in sorted(sources.keys() - problems.keys())}


def settle(
    task: Task[[Shard], Problems],
    shelf: Shelf,
    suffix: str,
    sources: Sequence[Source],
    settings: Settings,
    activity: str,
    details: object = None,
) -> Iterator[tuple[Source, Path | BadImage]]:
    """For steps with one file to a content: each source with its file, or with the reason why it has none."""
    contents = {source.sha256: source for source in sources if source.sha256}
    problems = fill(task, shelf, suffix, contents, settings, activity, details)
    for source in sources:
        key = source.sha256 or ""
        yield source, source.problem or problems.get(key) or shelf.path(key, suffix)


def fill(
    task: Task[[Shard], Problems],
    shelf: Shelf,
    suffix: str,
    sources: Mapping[str, Source],
    settings: Settings,
    activity: str,
    details: object,
) -> Problems:
    """For steps with one file to a key: makes those that are missing."""

    def is_stored(key: str) -> bool:
        return shelf.path(key, suffix).exists()

    settled = fill_shelf(task, shelf, sources, is_stored, settings, activity, details)
    return {key: problem for _, problems in settled for key, problem in problems.items()}
