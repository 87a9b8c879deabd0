"""Long sequences, a bounded part at a time."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")
Value = TypeVar("Value")

_REQUESTS_AT_ONCE = 16


def batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """As in itertools from Python 3.12 on."""
    stream = iter(items)
    return iter(lambda: list(islice(stream, size)), [])


def each(function: Callable[[Item], Value], items: Iterable[Item], remote: bool) -> Iterator[Value]:
    """`map`, with the waits of remote requests overlapped. On a local disk, threads would only add time."""
    if not remote:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(_REQUESTS_AT_ONCE, "overpaint-request") as pool:
        for some in batched(items, 16 * _REQUESTS_AT_ONCE):
            yield from pool.map(function, some)
