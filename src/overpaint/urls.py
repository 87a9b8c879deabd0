"""Inputs and stores that are named by an fsspec URL, such as `s3://bucket/photos`."""

import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, cast

from overpaint.errors import SetupError

if TYPE_CHECKING:
    from upath import UPath

Item = TypeVar("Item")
Value = TypeVar("Value")

_REQUESTS_AT_ONCE = 16


def is_url(name: str | Path) -> bool:
    return isinstance(name, str) and bool(re.match(r"[a-zA-Z][\w+]+://", name))


def without_password(name: str) -> str:
    """Names are recorded, in the database and in Prefect."""
    if re.match(r"[\w+]+://[^/]*:[^/]*@", name):
        raise SetupError("a URL must hold no password. Give credentials in the environment, as AWS_ACCESS_KEY_ID.")
    return name


def parse(name: str | Path) -> Path:
    """A URL becomes a `UPath`. That has the methods of a path, but nothing that needs a local file will take it."""
    if not is_url(name):
        return Path(name) if isinstance(name, str) else name
    from upath import UPath

    with reaching(without_password(str(name))):
        path = UPath(name)
        if path.protocol in ("file", "local"):
            return Path(path.path)
        if is_object_store(path):  # a remembered listing would hide what other processes have written since
            path = UPath(name, use_listings_cache=False)
        _ = path.fs  # a missing driver shows now
    return cast(Path, path)


def remote(path: Path) -> "UPath | None":
    return None if isinstance(path, Path) else path


def is_object_store(path: object) -> bool:
    from upath.implementations.cloud import CloudPath

    return isinstance(path, CloudPath)


@contextmanager
def reaching(name: object) -> Iterator[None]:
    """Each driver has exceptions of its own. They become one line that names the place."""
    try:
        yield
    except SetupError:
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise SetupError(f"cannot reach {name} ({cause}). Check the URL, its driver and the credentials.") from error


def each(function: Callable[[Item], Value], items: Iterable[Item], overlapped: bool) -> Iterator[Value]:
    """`map`, with the waits of remote requests overlapped. On a local disk, threads would only add time."""
    stream = iter(items)
    if not overlapped:
        yield from map(function, stream)
        return
    with ThreadPoolExecutor(_REQUESTS_AT_ONCE, "overpaint-request") as pool:
        while some := list(islice(stream, 16 * _REQUESTS_AT_ONCE)):
            yield from pool.map(function, some)
