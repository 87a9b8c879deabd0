"""What detectors that look at the same image share: its reconstructions, errors and edits."""

import hashlib
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

from PIL import Image

from overpaint.imaging.images import Pixels
from overpaint.storage.store import Store

Value = TypeVar("Value")


@dataclass
class Workspace:
    store: Store | None = None
    """Where edits are kept for good. Without one they last as long as `results`."""
    results: dict[Hashable, Any] = field(default_factory=dict)

    @contextmanager
    def shared(self) -> Iterator[None]:
        """Within the block nothing is computed twice. It should span few images, since all results stay in memory."""
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)
            self.results.clear()

    def remember(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        if key not in self.results:
            self.results[key] = compute()
        return self.results[key]


_current: ContextVar[Workspace] = ContextVar("workspace")


def current() -> Workspace:
    return _current.get(Workspace())


def of_picture(picture: Image.Image, key: Hashable, compute: Callable[[Image.Image], Value]) -> Value:
    """By the picture's identity, which spares hashing it. The entry holds it, so that no other can take its place."""
    return current().remember((id(picture), key), lambda: (picture, compute(picture)))[1]


def digest(pixels: Pixels) -> str:
    """Names a picture by its pixels, whichever file they came from."""
    return hashlib.sha256(repr(pixels.shape).encode() + pixels.tobytes()).hexdigest()
