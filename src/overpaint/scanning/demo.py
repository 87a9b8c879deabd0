"""Images to try a scan on: photos that scikit-image ships, and an autoencoder's reconstructions of them."""

from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data

from overpaint.engine.autoencoder import load_autoencoder
from overpaint.engine.hardware import Hardware
from overpaint.imaging.images import encode
from overpaint.runtime.names import SD_VAE, SDXL_VAE
from overpaint.runtime.progress import progress_bar
from overpaint.settings import Settings
from overpaint.storage.store import write_atomically

# Each is in the public domain or under CC0.
PHOTOS = {"astronaut": SD_VAE, "chelsea": SD_VAE, "coffee": SDXL_VAE}
_PATCH = (136, 16, 320, 216)  # the astronaut's head
NOTICE = (
    "The reconstructions are real photos passed through a diffusion model's autoencoder, and the patched photo has a "
    "piece of one pasted in. They carry a decoder's trace, as generated images do, but no generator imagined them: "
    "this shows the tool at work, not its accuracy."
)


def make_images(folder: Path, settings: Settings) -> None:
    hardware = Hardware.of(settings)
    with progress_bar("Making reconstructions", len(PHOTOS)) as show:
        for done, (name, autoencoder) in enumerate(PHOTOS.items(), 1):
            photo = getattr(data, name)()
            photo = np.ascontiguousarray(photo[: len(photo) // 8 * 8, : photo.shape[1] // 8 * 8])
            last = folder / f"{name}-reconstruction.png"
            if not last.exists():
                rebuilt = load_autoencoder(autoencoder, hardware).reconstruct([photo])[0]
                for path, pixels in ((folder / f"{name}-photo.png", photo), (last, rebuilt)):
                    write_atomically(path, encode(Image.fromarray(pixels), "PNG"))
            show(done)
    with (
        Image.open(folder / "astronaut-photo.png") as patched,
        Image.open(folder / "astronaut-reconstruction.png") as donor,
    ):
        patched.paste(donor.crop(_PATCH), _PATCH)
        write_atomically(folder / "astronaut-patched.png", encode(patched, "PNG"))
