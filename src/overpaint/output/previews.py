"""Small pictures for pages. They carry nothing of the file's metadata."""

import base64

from PIL import Image

from overpaint.imaging.images import encode, open_image, upright_rgb
from overpaint.storage.store import Partition, Store, fingerprint

_VERSION = 1
_SIDE, _HEAT_SIDE = 320, 96  # px
_HEAT_COLOUR = (255, 0, 160)
_HEAT_OPACITY = bytes(min(255, max(0, 3 * (level - 100))) for level in range(256))


def partition(store: Store) -> Partition:
    return store.partition("previews", _VERSION)


def key(sha256: str, map_path: str | None) -> str:
    return fingerprint([sha256, map_path])


def thumbnail(content: bytes) -> bytes:
    small = upright_rgb(open_image(content, enough=_SIDE))
    small.thumbnail((_SIDE, _SIDE))
    small.info = {}
    return encode(small, "JPEG", quality=70)


def heat(map_: Image.Image) -> bytes:
    """One colour, which is clear where the map is low."""
    small = map_.convert("L")
    small.thumbnail((_HEAT_SIDE, _HEAT_SIDE))
    small.putpalette(_HEAT_COLOUR * 256)
    return encode(small, "PNG", transparency=_HEAT_OPACITY)


def data_url(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
