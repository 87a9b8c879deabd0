"""Ctrl-C for worker threads. Python raises it in the main thread only, which would then wait out a whole task."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

_interrupted = threading.Event()


class Interrupted(Exception):
    pass


@contextmanager
def relayed() -> Iterator[None]:
    """Within the block, Ctrl-C also reaches `raise_if_interrupted`."""

    def relay(*_: object) -> NoReturn:
        _interrupted.set()
        raise KeyboardInterrupt

    previous = signal.signal(signal.SIGINT, relay)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
        _interrupted.clear()


def raise_if_interrupted() -> None:
    if _interrupted.is_set():
        raise Interrupted
