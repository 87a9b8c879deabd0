"""The grain network: reads a decoder's trace in the faintest pixel noise. Sharp on lossless files, weak after JPEG."""

import torch
from torch import Tensor, nn

STRIDE = 8  # px for each logit
REACH = 32  # px that a logit sees to each side
PATCH = 4  # px
PATCH_VALUES = 3 * PATCH * PATCH
_QUIET = 0.3  # whitened energy below which a patch is no longer amplified
_LAYERS = (
    (64, 1, 1),
    (48, 3, 1),
    (64, 3, 2),
    (96, 3, 1),
    (128, 3, 2),
    (128, 3, 1),
    (128, 3, 1),
)  # width, kernel, stride


class GrainNet(nn.Module):
    """Pictures in [-1, 1] to logits of `rebuilt`.

    The trace lies in directions a hundred times weaker than the picture, which gradient descent takes very long to
    find. So patches are first whitened, and then scaled to equal energy.
    """

    whitening: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("whitening", torch.zeros(PATCH_VALUES, 3, PATCH, PATCH))
        layers: list[nn.Module] = []
        channels = PATCH_VALUES
        for width, kernel, stride in _LAYERS:
            convolution = nn.Conv2d(channels, width, kernel, stride, kernel // 2, bias=False)
            layers += [convolution, nn.BatchNorm2d(width), nn.ReLU(inplace=True)]
            channels = width
        self.layers = nn.Sequential(*layers, nn.Conv2d(channels, 1, 1))

    def whiten(self, pictures: Tensor) -> Tensor:
        """Always in float32: bfloat16 would round away what this step is meant to bring out."""
        padded = nn.functional.pad(pictures, (1, 1, 1, 1), "replicate")
        patches = nn.functional.conv2d(padded, self.whitening, stride=2)
        energy = torch.linalg.vector_norm(patches, dim=1, keepdim=True).square() / PATCH_VALUES
        return patches.mul_((energy + _QUIET).rsqrt())

    def forward(self, pictures: Tensor, dtype: torch.dtype) -> Tensor:
        patches = self.whiten(pictures)
        with torch.autocast(pictures.device.type, torch.bfloat16, enabled=dtype == torch.bfloat16):
            return self.layers(patches).float()
