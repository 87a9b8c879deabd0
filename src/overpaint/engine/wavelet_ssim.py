"""Complex-wavelet SSIM (Sampat et al., 2009), which forgives the small shifts that plain SSIM punishes."""

import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import fft
from scipy.ndimage import uniform_filter

from overpaint.imaging.images import Pixels

LEVEL = 2  # of the steerable pyramid; at half resolution, where an autoencoder's errors still lie
ORIENTATIONS = 8
WINDOW = 7  # coefficients
STABILISER = 0.01  # squared grey levels; makes flat places alike


def bands(picture: Pixels) -> NDArray[np.complex128]:
    """One level of a complex steerable pyramid of the grey picture, as orientations x rows x columns."""
    grey = np.asarray(Image.fromarray(picture).convert("L"), np.float64)
    down, across = np.meshgrid(*map(fft.fftfreq, grey.shape), indexing="ij")
    octaves = np.log2(np.hypot(down, across) * 2 ** (LEVEL + 1) + 1e-12)
    ring = fft.fft2(grey) * np.cos(np.pi / 2 * octaves.clip(-1, 1))
    angles = np.arctan2(down, across) - np.arange(ORIENTATIONS)[:, None, None] * math.pi / ORIENTATIONS
    step = 2 ** (LEVEL - 1)
    return fft.ifft2(ring * np.cos(angles).clip(0) ** (ORIENTATIONS - 1))[:, ::step, ::step]


def wavelet_ssim(picture: Pixels, other: Pixels) -> float:
    first, second = bands(picture), bands(other)
    inner = np.s_[:, WINDOW // 2 : -(WINDOW // 2), WINDOW // 2 : -(WINDOW // 2)]
    agreement = abs(uniform_filter(first * second.conj(), WINDOW, axes=(1, 2))[inner])
    energy = uniform_filter(abs(first) ** 2 + abs(second) ** 2, WINDOW, axes=(1, 2))[inner]
    return float(((2 * agreement + STABILISER) / (energy + STABILISER)).mean())
