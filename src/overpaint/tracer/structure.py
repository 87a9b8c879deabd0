"""The structure features: how a decoder redraws edges and textures, which outlasts JPEG and shrinking.

They are the hidden MLP activations of the middle blocks of a frozen DINOv2-small (Oquab et al., 2024). Only the
blocks that are needed run, on windows of one size.
"""

from collections.abc import Iterable, Iterator

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from overpaint.engine import hub
from overpaint.engine.hardware import Hardware
from overpaint.engine.model_cache import cached_model
from overpaint.runtime.names import DINOV2

TOKEN = 14  # px
WINDOW_TOKENS = 9
WINDOW = WINDOW_TOKENS * TOKEN  # px
BLOCKS = range(3, 8)  # earlier blocks see little of the trace, and later ones mostly the subject
HIDDEN = 1536  # activations for each token and block
WIDTH, _HEADS = 384, 6
_MEAN, _DEVIATION = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])


class Backbone:
    def __init__(self, hardware: Hardware) -> None:
        weights = load_file(hub.fetch(DINOV2, "model.safetensors") / "model.safetensors")
        self.hardware = hardware
        self.blocks = []
        for index in range(BLOCKS.stop):
            prefix = f"encoder.layer.{index}."
            block = {key.removeprefix(prefix): value for key, value in weights.items() if key.startswith(prefix)}
            for part in ("weight", "bias"):
                query, key, value = (
                    block.pop(f"attention.attention.{name}.{part}") for name in ("query", "key", "value")
                )
                block[f"qkv.{part}"] = torch.cat([query * (WIDTH // _HEADS) ** -0.5, key, value])
            self.blocks.append({key: self._place(value) for key, value in block.items()})

        positions = weights["embeddings.position_embeddings"][0]
        grid = positions[1:].T.reshape(1, WIDTH, 37, 37)
        grid = functional.interpolate(grid, WINDOW_TOKENS, mode="bicubic").flatten(2)[0].T
        self.positions = self._place(grid + weights["embeddings.patch_embeddings.projection.bias"])
        self.class_token = self._place(weights["embeddings.cls_token"] + positions[0])
        self.embedding = self._place(weights["embeddings.patch_embeddings.projection.weight"].flatten(1))

    def _place(self, weight: Tensor) -> Tensor:
        # Rounded alike in every precision: unlike rounded activations, rounded weights would shift every score.
        return weight.bfloat16().to(self.hardware.device, self.hardware.dtype)

    def activations(self, windows: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        """For N x 3 x WINDOW x WINDOW in [-1, 1], from the first block on: the input and the hidden layer of its MLP.

        They are N x tokens x WIDTH and N x tokens x HIDDEN, the class token first.
        """
        patches = functional.pixel_unshuffle(self.hardware.cast(normalise(windows)), TOKEN).flatten(2).mT
        tokens = functional.linear(patches.contiguous(), self.embedding) + self.positions
        tokens = torch.cat([self.class_token.expand(len(tokens), -1, -1), tokens], 1)
        for index, block in enumerate(self.blocks):
            heads = _linear(block, "qkv", _norm(block, "norm1", tokens)).unflatten(2, (3, _HEADS, -1))
            query, key, value = heads.permute(2, 0, 3, 1, 4).contiguous()
            # For so few tokens, plain products are twice as fast as the fused attention kernel.
            attended = ((query @ key.mT).softmax(-1) @ value).transpose(1, 2).flatten(2)
            tokens.addcmul_(_linear(block, "attention.output.dense", attended), block["layer_scale1.lambda1"])
            normed = _norm(block, "norm2", tokens)
            hidden = functional.gelu(_linear(block, "mlp.fc1", normed))
            yield normed, hidden
            if index != BLOCKS[-1]:
                tokens.addcmul_(_linear(block, "mlp.fc2", hidden), block["layer_scale2.lambda1"])


def read_out(layers: Iterable[tuple[Tensor, Tensor]], weight: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
    """From `activations`: all the inputs side by side, and the readouts, which sum over `BLOCKS`."""
    inputs = []
    parts: list[Tensor] = []
    for index, (normed, hidden) in enumerate(layers):
        inputs.append(normed)
        if index in BLOCKS:
            parts.append(functional.linear(hidden, weight[len(parts)], bias[len(parts)]))
    return torch.cat(inputs, 2), torch.stack(parts).float().sum(0)


def as_grids(tokens: Tensor) -> Tensor:
    """N x tokens x channels, the class token first, as N x channels x rows x columns."""
    return tokens[:, 1:].unflatten(1, (WINDOW_TOKENS, WINDOW_TOKENS)).permute(0, 3, 1, 2)


def normalise(pictures: Tensor) -> Tensor:
    """From [-1, 1] to what models that were trained on ImageNet expect."""
    return ((pictures + 1) / 2 - _MEAN.view(3, 1, 1)) / _DEVIATION.view(3, 1, 1)


def _linear(block: dict[str, Tensor], name: str, tokens: Tensor) -> Tensor:
    return functional.linear(tokens, block[f"{name}.weight"], block[f"{name}.bias"])


def _norm(block: dict[str, Tensor], name: str, tokens: Tensor) -> Tensor:
    return functional.layer_norm(tokens, (WIDTH,), block[f"{name}.weight"], block[f"{name}.bias"], 1e-6)


@cached_model()
def load_backbone(hardware: Hardware) -> Backbone:
    return Backbone(hardware)
