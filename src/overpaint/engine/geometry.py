"""The geometry behind ReGap: a decoder's Jacobian, the normal residual, and the paper's bound from them."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

VERSION = 4
_SETTLED = 0.01  # the relative error of a squared singular value at which its estimate counts as final
_ONE_BATCH = 64  # latents whose whole Jacobian comes from one batch of products, which is faster than iterating
_WHITENED_STEPS = 0.4  # a search along the Jacobian's scaled axes gets about as near with this share of the steps
_WEAKEST_AXIS = 1e-3  # or an axis that the decoder ignores would be stretched without end

Map = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Geometry:
    """Norms are Euclidean, over pixels in [-1, 1]."""

    error: float
    """|x - D(E(x))|"""
    residual: float
    """The distance to the nearest output of the decoder that was found. The true one can only be smaller."""
    sigma_max: float
    """Of the decoder's Jacobian at E(x), like `sigma_min`."""
    sigma_min: float
    settled: bool
    """Whether both singular values converged. Until then they lie inside the true range, and `kappa` is too low."""
    kappa: float
    bound: float
    """The paper's lower bound on `error`, which is not a theorem: only `error >= residual` is."""


def measure(encode: Map, decode: Map, picture: Tensor, steps: int) -> Geometry:
    """`steps` limits both the search for the nearest point and that for the singular values."""
    # The fused attention kernels have no forward-mode derivative.
    with sdpa_kernel(SDPBackend.MATH):
        start = encode(picture).detach().contiguous()
        # Not at the nearest point, as in the paper: many latents far apart are about equally near, and rounding decides
        # which of them the search reaches. That hardly moves the residual, but the singular values by up to a sixth.
        if start.numel() <= min(steps, _ONE_BATCH):
            jacobian = torch.func.jacfwd(decode)(start).reshape(-1, start.numel())
            _, singular, axes = torch.linalg.svd(jacobian.cpu().double(), full_matrices=False)
            smallest, largest, settled = float(singular[-1]), float(singular[0]), True
            scaled = (axes.T / singular.clamp(min=_WEAKEST_AXIS)).to(start)
            residual = least_distance(
                lambda move: decode(start + (scaled @ move).view_as(start)),
                picture,
                start.new_zeros(start.numel()),
                math.ceil(_WHITENED_STEPS * steps),
            )
        else:
            smallest, largest, settled = extreme_singular_values(decode, start, steps)
            residual = least_distance(decode, picture, start, steps)
        error = float((picture - decode(start)).norm())
    kappa = largest / smallest if smallest else math.inf
    return Geometry(error, residual, largest, smallest, settled, kappa, math.sqrt(1 + kappa**-2) * residual)


def least_distance(decode: Map, picture: Tensor, start: Tensor, steps: int) -> float:
    latent = start.contiguous().clone().requires_grad_()
    search = torch.optim.LBFGS([latent], max_iter=steps, max_eval=steps, line_search_fn="strong_wolfe")

    def distance() -> Tensor:
        loss = (picture - decode(latent)).square().sum()
        latent.grad = torch.autograd.grad(loss, latent)[0].contiguous()
        return loss.detach()

    search.step(distance)
    return float((picture - decode(latent.detach())).norm())


def extreme_singular_values(decode: Map, latent: Tensor, steps: int) -> tuple[float, float, bool]:
    """The smallest and the largest, and whether they converged.

    Lanczos iteration on JᵀJ, from products with J and Jᵀ alone. Every direction is kept, since a product costs far
    more than orthogonalising against all of them, and ARPACK's restarts would waste products.
    """
    pull_back = torch.func.vjp(decode, latent)[1]
    direction = torch.randn(latent.numel(), dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    basis, products = torch.empty(2, 0, latent.numel(), dtype=torch.float64)
    for _ in range(min(steps, latent.numel())):
        basis = torch.cat([basis, (direction / direction.norm())[None]])
        pushed = torch.func.jvp(decode, (latent,), (basis[-1].view(latent.shape).to(latent),))[1]
        direction = pull_back(pushed)[0].detach().flatten().cpu().double()
        products = torch.cat([products, direction[None]])
        values, vectors = (part[..., [0, -1]] for part in torch.linalg.eigh(basis @ products.T))
        misfits = (products.T @ vectors - basis.T @ vectors * values).norm(dim=0)
        if settled := bool((misfits <= _SETTLED * values).all()) or len(basis) == latent.numel():
            break
        for _ in range(2):  # once leaves too much rounding error
            direction = direction - basis.T @ (basis @ direction)
    smallest, largest = values.clamp(min=0).sqrt().tolist()
    return smallest, largest, settled
