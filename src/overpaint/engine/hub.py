"""Model names, pinned to exact weights: `owner/name[/subfolder][@revision]`, or a local folder."""

import re
from contextlib import AbstractContextManager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from overpaint.runtime.errors import in_one_line
from overpaint.storage.store import folder_digest

SD_VAE = "stabilityai/sd-vae-ft-mse"
SD_EMA_VAE = "stabilityai/sd-vae-ft-ema"
SDXL_VAE = "stabilityai/sdxl-vae"
VGG16 = "timm/vgg16.tv_in1k"
DINOV2 = "facebook/dinov2-small"
DETR = "facebook/detr-resnet-50"

_CONFIG = "config.json"
_PATIENCE_S = 10

# The shipped calibrations and weights were made with these commits.
PINNED = {
    SD_VAE: "31f26fdeee1355a5c34592e401dd41e45d25a493",
    SD_EMA_VAE: "f04b2c4b98319346dad8c65879f680b1997b204a",
    SDXL_VAE: "6f5909a7e596173e25d4e97b07fd19cdf9611c76",
    VGG16: "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
    DINOV2: "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    DETR: "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
}

RESOLVED: dict[str, str] = {}
"""The commit that each other name stood for when it was first used, to which a run and all its workers keep."""


class _Address(NamedTuple):
    repo: str
    subfolder: str
    revision: str


def loading(name: str) -> AbstractContextManager[None]:
    return in_one_line(f"cannot load the model {name}", "Check the name and the connection, or name a local folder.")


def _address(name: str, index: str) -> _Address:
    location, _, revision = name.partition("@")
    parts = location.split("/")
    address = _Address("/".join(parts[:2]), "/".join(parts[2:]), revision or PINNED.get(location, "main"))
    if name not in RESOLVED and not _is_commit(address.revision):
        RESOLVED[name] = _download(name, address, index).parents[len(parts[2:])].name
    return address._replace(revision=RESOLVED.get(name, address.revision))


def _download(name: str, address: _Address, filename: str) -> Path:
    from huggingface_hub import hf_hub_download

    download = partial(hf_hub_download, address.repo, filename, subfolder=address.subfolder, revision=address.revision)
    with loading(name):
        with suppress(FileNotFoundError):
            if _is_commit(address.revision) or _is_offline():
                return Path(download(local_files_only=True))
        if _is_offline():
            raise ConnectionError("it has not been downloaded, and Hugging Face cannot be reached")
        return Path(download())


def _is_commit(revision: str) -> bool:
    return bool(re.fullmatch("[0-9a-f]{40}", revision))


def _is_offline() -> bool:
    """Left to themselves, the libraries try for half a minute for each file, even for those that a model lacks."""
    from huggingface_hub import constants, get_session

    try:
        get_session().head(constants.ENDPOINT, timeout=_PATIENCE_S)
    except Exception:  # the kinds differ between releases of the library
        return True
    return False


def pin(name: str, index: str = _CONFIG) -> str:
    """What identifies the weights: the name with its commit, or a folder's digest. `index` is a file of the model."""
    if Path(name).is_dir():
        return f"folder@{folder_digest(Path(name))}"
    return f"{name.partition('@')[0]}@{_address(name, index).revision}"


def fetch(name: str, *filenames: str) -> Path:
    """The folder that holds these files of the model, downloaded if need be."""
    if Path(name).is_dir():
        return Path(name)
    (folder,) = {_download(name, _address(name, filenames[0]), filename).parent for filename in filenames}
    return folder


def pretrained_arguments(name: str, index: str = _CONFIG) -> dict[str, Any]:
    """What tells a library's `from_pretrained` to load exactly the pinned weights."""
    if Path(name).is_dir() or _is_offline():
        return {"pretrained_model_name_or_path": str(fetch(name, index))}
    repo, subfolder, revision = _address(name, index)
    arguments = {"pretrained_model_name_or_path": repo, "revision": revision}
    return arguments | ({"subfolder": subfolder} if subfolder else {})
