"""The round trip through a latent-diffusion autoencoder."""

import json
from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

from overpaint import hub
from overpaint.engine.hardware import Hardware, to_pixels, to_tensor
from overpaint.errors import SetupError
from overpaint.images import Pixels

# Row a says which taps of a 3-tap kernel meet one input pixel at offset a - 1 after nearest-neighbour doubling.
_DOUBLING_TAPS = torch.tensor([[0.0, 0, 1], [0, 1, 1], [1, 1, 0], [1, 0, 0]])


class FoldedUpsampler(nn.Module):
    """Nearest-neighbour doubling and a 3x3 convolution as one transposed convolution: 4/9 of the multiplications."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.einsum("ak,oikl,bl->ioab", _DOUBLING_TAPS, conv.weight, _DOUBLING_TAPS))
        self.bias = conv.bias

    def forward(self, features: Tensor) -> Tensor:
        return nn.functional.conv_transpose2d(features, self.weight, self.bias, stride=2, padding=1)


def _place(model: Any, hardware: Hardware) -> None:
    """The encoder's last stage stays in float32: bfloat16 moves SDXL's latents by 25% there, and by 3% elsewhere."""
    exact = [model.encoder.down_blocks[-1], model.encoder.mid_block]
    exact += [model.quantize] if hasattr(model, "quantize") else []  # or rounding would pick other codes
    states = [stage.state_dict() for stage in exact]
    hardware.place(model)
    for stage, state in zip(exact, states, strict=True):
        Hardware(hardware.device, torch.float32).place(stage).load_state_dict(state)
        stage.register_forward_pre_hook(lambda _, inputs: (inputs[0].float(), *inputs[1:]))
    exact[1].register_forward_hook(lambda _, __, output: output.to(hardware.dtype))
    for quantiser in exact[2:]:
        quantiser.register_forward_hook(lambda _, __, output: (output[0].to(hardware.dtype), *output[1:]))


class Autoencoder:
    """Any of diffusers' image autoencoders. The KL and VQ families are tuned; others run unchanged, in float32."""

    def __init__(self, name: str, hardware: Hardware) -> None:
        import diffusers

        folder = hub.fetch(name, "config.json", "diffusion_pytorch_model.safetensors")
        with hub.loading(name):
            kind = json.loads((folder / "config.json").read_bytes())["_class_name"]
            model = getattr(diffusers, kind).from_pretrained(folder)
            if kind in ("AutoencoderKL", "VQModel"):
                for block in model.decoder.up_blocks:
                    if block.upsamplers:
                        block.upsamplers[0] = FoldedUpsampler(block.upsamplers[0].conv)
                _place(model, hardware)
            else:
                hardware = Hardware(hardware.device, torch.float32)
                model.to(hardware.device).eval().requires_grad_(False)
        self.name, self.model, self.hardware = name, model, hardware

    def encode(self, pictures: Tensor) -> Tensor:
        latents = self.model.encode(self.hardware.cast(pictures), return_dict=False)[0]
        return latents if isinstance(latents, Tensor) else latents.mode()

    def decode_smoothly(self, latents: Tensor) -> Tensor:
        """Without a VQ model's rounding to its codebook, which has no useful derivative."""
        options = {"force_not_quantize": True} if hasattr(self.model, "quantize") else {}
        return self.model.decode(latents, **options).sample

    @torch.inference_mode()
    def reconstruct(self, pictures: list[Pixels], edit: Callable[[Tensor], Tensor] | None = None) -> list[Pixels]:
        """Pictures of one size, with sides that divide by 8. The result is rounded to 8 bits, as a saved file is.

        `edit` changes the latents on the way.
        """
        height, width, _ = pictures[0].shape
        size = self.hardware.batch_size(height * width)
        results = []
        for start in range(0, len(pictures), size):
            latents = self.encode(to_tensor(pictures[start : start + size]))
            if edit:
                latents = self.hardware.cast(edit(latents.float().cpu()))
            results += to_pixels(self.model.decode(latents).sample)
        if results[0].shape != pictures[0].shape:
            raise SetupError(f"{self.name} cannot rebuild {width}x{height} px. Choose sizes that divide by 64.")
        return results


@cache
def load_autoencoder(name: str, hardware: Hardware) -> Autoencoder:
    return Autoencoder(name, hardware)
