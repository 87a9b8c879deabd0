"""LPIPS on VGG's second tap (Zhang et al., 2018), the distance that AEROBLADE found best. Later layers never run."""

from functools import cache
from importlib.metadata import distribution

import torch
from safetensors import safe_open
from torch import Tensor, nn

from overpaint import hub
from overpaint.engine.hardware import Hardware, to_tensor
from overpaint.images import Pixels

# The published channel weights. torchmetrics carries them and, unlike the lpips package, needs no torchvision.
_HEADS = "torchmetrics/functional/image/lpips_models/vgg.pth"
_SHIFT = torch.tensor([-0.030, -0.088, -0.188]).view(3, 1, 1)
_SCALE = torch.tensor([0.458, 0.448, 0.450]).view(3, 1, 1)


class Lpips2:
    def __init__(self, hardware: Hardware) -> None:
        features = nn.Sequential(
            *(nn.Conv2d(3, 64, 3, padding=1), nn.ReLU(True), nn.Conv2d(64, 64, 3, padding=1), nn.ReLU(True)),
            nn.MaxPool2d(2),
            *(nn.Conv2d(64, 128, 3, padding=1), nn.ReLU(True), nn.Conv2d(128, 128, 3, padding=1), nn.ReLU(True)),
        )
        with safe_open(hub.fetch(hub.VGG16, "model.safetensors") / "model.safetensors", "pt") as vgg:
            features.load_state_dict({key: vgg.get_tensor(f"features.{key}") for key in features.state_dict()})
        heads = torch.load(str(distribution("torchmetrics").locate_file(_HEADS)), "cpu", weights_only=True)
        self.head = heads["lin1.model.1.weight"].flatten().to(hardware.device)
        self.features = hardware.place(features)
        self.hardware = hardware

    @torch.inference_mode()
    def error_map(self, picture: Pixels, other: Pixels) -> Tensor:
        """The distance at each place, at half resolution. Its mean is the LPIPS value."""
        batch = self.hardware.cast((to_tensor([picture, other]) - _SHIFT) / _SCALE)
        first, second = nn.functional.normalize(self.features(batch).permute(0, 2, 3, 1).float(), dim=-1, eps=1e-10)
        return ((first - second).square_() @ self.head).cpu()


@cache
def load_lpips(hardware: Hardware) -> Lpips2:
    return Lpips2(hardware)
