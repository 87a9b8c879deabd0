"""Stops worker threads. Ctrl-C and SIGTERM reach the main thread only, which would then wait out a whole task."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_interrupted = threading.Event()


class Interrupted(Exception):
    pass


@contextmanager
def interrupting() -> Iterator[None]:
    """Within the block, `raise_if_interrupted` raises."""
    _interrupted.set()
    try:
        yield
    finally:
        _interrupted.clear()


def raise_if_interrupted() -> None:
    if _interrupted.is_set():
        raise Interrupted
