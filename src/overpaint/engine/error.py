"""e(x): how far a picture lies from its own reconstruction."""

from collections import defaultdict
from functools import partial

from overpaint.engine.autoencoder import load_autoencoder
from overpaint.engine.distances import DISTANCES, ErrorMap
from overpaint.engine.hardware import Hardware
from overpaint.engine.workspace import Workspace, digest
from overpaint.imaging.images import Pixels
from overpaint.settings import Distance, Settings


def reconstructions(pictures: list[Pixels], autoencoder: str, hardware: Hardware, workspace: Workspace) -> list[Pixels]:
    """Only those that the workspace lacks are made, and pictures of one size share a batch."""
    known = workspace.results
    keys = [("reconstruction", digest(picture), autoencoder, hardware) for picture in pictures]
    by_size: dict[object, dict[object, Pixels]] = defaultdict(dict)
    for key, picture in zip(keys, pictures, strict=True):
        if key not in known:
            by_size[picture.shape][key] = picture
    for batch in by_size.values():
        known.update(zip(batch, load_autoencoder(autoencoder, hardware).reconstruct([*batch.values()]), strict=True))
    return [known[key] for key in keys]


def error_maps(
    pictures: list[Pixels],
    autoencoder: str,
    settings: Settings,
    workspace: Workspace | None = None,
    distance: Distance = "lpips-vgg2",
) -> list[ErrorMap]:
    """One map for each picture, whose mean is e(x)."""
    hardware, workspace = Hardware.of(settings), workspace or Workspace()
    return [
        workspace.remember(
            ("error", digest(picture), autoencoder, hardware, distance),
            partial(DISTANCES[distance], picture, rebuilt, hardware),
        )
        for picture, rebuilt in zip(pictures, reconstructions(pictures, autoencoder, hardware, workspace), strict=True)
    ]
