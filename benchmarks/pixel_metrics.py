"""Our pixel metrics against scikit-learn's, and our memory over as many maps as COinCO's test set has.

python benchmarks/pixel_metrics.py
"""

import resource
import time

import numpy as np
from sklearn import metrics

from overpaint.locating.metrics import pixel_metrics
from overpaint.locating.results import Figures, means

MAPS, COMPARED = 2400, 30


def draw_map(seed):
    """Of COCO's usual size. Every other one has 8 bits, and so many ties."""
    draw, truth = np.random.default_rng(seed), np.zeros((480, 640), bool)
    truth[: draw.integers(40, 400), : draw.integers(40, 500)] = True
    values = draw.random(truth.shape, np.float32) * np.where(truth, np.float32(1), np.float32(0.6))
    return (values * 255).round() / 255 if seed % 2 else values, truth


def stock(values, truth):
    y, p = truth.ravel(), values.ravel()
    hard = [measure(y, p > 0.5) for measure in (metrics.accuracy_score, metrics.f1_score)]
    return [*hard, metrics.roc_auc_score(y, p), metrics.average_precision_score(y, p)]


def rows():
    for seed in range(MAPS):
        yield Figures(path=str(seed), sha256=None, method="random", **pixel_metrics(*draw_map(seed)))
        if seed + 1 in (100, MAPS):
            print(f"peak memory after {seed + 1} maps: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB")


def main():
    means(rows())
    maps, seconds, results = [draw_map(seed) for seed in range(COMPARED)], [], []
    for measure in (lambda *pair: list(pixel_metrics(*pair).values()), stock):
        start = time.perf_counter()
        results.append([measure(*pair) for pair in maps])
        seconds.append((time.perf_counter() - start) / COMPARED)
    gap = np.abs(np.subtract(*results)).max()
    print(f"{1000 * seconds[0]:.1f} ms a map, {seconds[1] / seconds[0]:.0f}x scikit-learn, and within {gap:.0e} of it")


if __name__ == "__main__":
    main()
