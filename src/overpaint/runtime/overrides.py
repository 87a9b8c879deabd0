"""For libraries that take an option only as a global: it is changed for the length of a block, and then put back."""

import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import ContextDecorator, contextmanager


@contextmanager
def environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


class Attributes(ContextDecorator):
    """Each is an owner, a name and a value. Blocks may overlap on several threads: the last to end puts them back."""

    def __init__(self, *changes: tuple[object, str, object]) -> None:
        self._changes, self._lock, self._blocks = changes, threading.Lock(), 0
        self._before: list[tuple[object, str, object]] = []

    def __enter__(self) -> None:
        with self._lock:
            if not self._blocks:
                self._before = [(owner, name, getattr(owner, name)) for owner, name, _ in self._changes]
                for change in self._changes:
                    setattr(*change)
            self._blocks += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._blocks -= 1
            if not self._blocks:
                for change in self._before:
                    setattr(*change)
