"""Some of Overpaint's jobs as one would write them on stock libraries, for `commands.py` to time.

python benchmarks/stock.py JOB PATH
"""

import sys
from pathlib import Path


def pictures(folder):
    from PIL import Image

    return (Image.open(path).convert("RGB") for path in sorted(folder.iterdir()))


def autoencoder():
    from diffusers import AutoencoderKL

    return AutoencoderKL.from_pretrained("stabilityai/sd-vae-ft-mse").requires_grad_(False)


def tensor(picture):
    from torchvision.transforms.functional import to_tensor

    return 2 * to_tensor(picture)[None] - 1


def objects(folder):
    from transformers import pipeline

    find = pipeline("object-detection", "facebook/detr-resnet-50")
    print([find(picture) for picture in pictures(folder)])


def rigid(folder):
    import torch
    from transformers import AutoImageProcessor, AutoModel

    name = "facebook/dinov2-small"
    processor, model = AutoImageProcessor.from_pretrained(name), AutoModel.from_pretrained(name).requires_grad_(False)
    for picture in pictures(folder):
        plain = processor(picture, return_tensors="pt").pixel_values
        features = model(torch.cat([plain, plain + 0.05 * torch.randn_like(plain)])).pooler_output
        print(torch.cosine_similarity(*features, 0))


def edit(folder):
    """Two boxes of a quarter of the area, and the whole picture."""
    from PIL import ImageOps

    model = autoencoder()
    for view in (tensor(ImageOps.fit(picture, (512, 512))) for picture in pictures(folder)):
        for part in (view[..., :256, :256], view[..., 256:, 256:], view):
            print(model.decode(model.encode(part).latent_dist.mode()).sample.mean())


def geometry(folder):
    import torch

    model = autoencoder()
    for picture in pictures(folder):
        tile = tensor(picture.crop((0, 0, 32, 32)))
        latent = model.encode(tile).latent_dist.mode().contiguous().requires_grad_()

        def distance(tile=tile, latent=latent):
            loss = (tile - model.decode(latent).sample).square().sum()
            latent.grad = torch.autograd.grad(loss, latent)[0].contiguous()
            return loss

        torch.optim.LBFGS([latent], max_iter=100, max_eval=100, line_search_fn="strong_wolfe").step(distance)
        with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
            jacobian = torch.autograd.functional.jacobian(
                lambda z: model.decode(z).sample, latent.detach(), vectorize=True, strategy="forward-mode"
            )
        print(torch.linalg.svdvals(jacobian.reshape(-1, latent.numel())))


def query(out):
    import sqlite3

    print(sqlite3.connect(out / "scores.db").execute("SELECT * FROM results WHERE flagged").fetchall())


if __name__ == "__main__":
    {job.__name__: job for job in (objects, rigid, edit, geometry, query)}[sys.argv[1]](Path(sys.argv[2]))
