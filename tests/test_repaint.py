"""The repaint model: its cells, its training pictures, its fit, and what `auto` makes of it."""

import csv
import itertools
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageChops
from scipy.fft import dctn
from sklearn.metrics import roc_auc_score
from torch.nn import functional

from overpaint.engine.hardware import Hardware, to_tensor
from overpaint.imaging.images import recompress
from overpaint.likeness.features import load_reader
from overpaint.repaint import cells, spectra, weights
from overpaint.repaint.finder import load_finder
from overpaint.repaint.head import DESIGNS
from overpaint.tracer import reader
from overpaint.training import edited, fit_repaint

CPU = Hardware.choose("cpu", "float32")
SIDE = cells.GRID * cells.FINE


@pytest.mark.slow
@pytest.mark.parametrize("size", [(512, 331), (130, 200)])
def test_cells_from_pieces_are_the_pooled_layers_of_one_pass(size, astronaut, monkeypatch):
    picture, tracer = astronaut.crop((0, 0, *size)), load_finder(CPU).tracer
    whole_blocks = np.asarray(picture)[: size[1] // 8 * 8, : size[0] // 8 * 8]
    with torch.no_grad():
        logits, layer, _ = tracer.grain.read(to_tensor([whole_blocks]), CPU)
    expected = functional.avg_pool2d(functional.adaptive_avg_pool2d(layer, SIDE), cells.FINE).sqrt()[0]
    monkeypatch.setattr(reader, "_GRAIN_PIECE", 160)
    (found,) = cells.read_cells([picture], tracer)
    np.testing.assert_allclose(found[..., cells.GRAIN.start :][..., :128], expected.permute(1, 2, 0), atol=5e-3)
    surest = functional.adaptive_avg_pool2d(logits[0].clamp(-6, 6), SIDE)
    np.testing.assert_allclose(cells.grain_logits(found), surest, atol=5e-3)


def test_the_spectra_are_those_of_scipys_transform(astronaut):
    grey = np.asarray(astronaut.convert("L").crop((160, 80, 176, 88)))
    found = spectra.read_spectra(Image.fromarray(grey).convert("RGB"))
    expected = np.log(np.abs(dctn(grey[:, 8:].astype(float), norm="ortho")) + 0.3)
    assert found.shape == (spectra.CHANNELS, 1, 2)
    assert found[0, 0, 1].item() == pytest.approx((expected[0, 1] + expected[1, 0]) / 2, abs=1e-3)


@pytest.mark.parametrize("quality", [60, 75, 90])
def test_the_spectra_show_the_part_of_a_photo_that_was_never_a_jpeg(quality, astronaut):
    fresh = astronaut.resize((384, 384))
    photo = recompress(fresh, quality=quality).convert("RGB")
    photo.paste(fresh.crop((64, 64, 192, 192)), (64, 64))
    inside = np.zeros((48, 48), bool)
    inside[8:24, 8:24] = True
    fits, _, telling = spectra.read_spectra(photo)[-3:].numpy()
    assert roc_auc_score(inside[telling > 0.2], -fits[telling > 0.2]) > 0.9
    assert not spectra.read_spectra(fresh)[-3:].any()


@pytest.mark.slow
def test_batches_as_on_a_gpu_give_what_single_pictures_do(astronaut, monkeypatch):
    def measure():
        return load_reader(CPU).read(pictures), [found.where for found in load_finder(CPU).find(pictures)]

    pictures = [astronaut.crop((0, 0, 128, 333)), astronaut.crop((100, 100, 301, 229))]
    single = measure()
    monkeypatch.setattr(Hardware, "batch_size", lambda *_: 8)
    for batched, expected in zip(measure(), single, strict=True):
        np.testing.assert_allclose(batched, expected, atol=5e-3)


@pytest.mark.slow
def test_a_source_is_calibrated_by_the_heads_that_did_not_learn_from_it(astronaut):
    finder, picture = load_finder(CPU), astronaut.reduce(3)
    (read,) = cells.read_cells([picture], finder.tracer)
    with torch.inference_mode():
        each = [head(read[None, ..., head.channels]).odds.item() for head in finder.heads]
    odds = np.reshape(each, (weights.FOLDS, len(DESIGNS))).mean(1)
    sources = [next(name for name in map(str, itertools.count()) if weights.fold_of(name) == fold) for fold in (0, 1)]
    first, second = (finder.judge(read, source).odds for source in sources)
    assert first - second == pytest.approx(odds[1] - odds[0], abs=1e-4)
    assert finder.judge(read).odds == pytest.approx((first + second) / 2, abs=1e-4)


@pytest.mark.slow
def test_a_large_photo_is_searched_at_the_size_that_tools_paint_at(astronaut, monkeypatch):
    large, fair, tracer = astronaut.crop((0, 0, 320, 320)), astronaut.crop((0, 0, 192, 192)), load_finder(CPU).tracer
    expected = cells.read_cells([large.resize((160, 160), Image.BICUBIC), fair], tracer)
    monkeypatch.setattr(cells, "_PAINTED_PIXELS", 160 * 160)
    monkeypatch.setattr(cells, "_LARGEST_UNSHRUNK", 200 * 200)
    assert torch.equal(cells.read_cells([large, fair], tracer), expected)


@settings(max_examples=15)
@given(st.integers(1, 50))
def test_a_views_mask_stays_on_its_edit(number):
    mask = Image.new("L", (320, 200))
    mask.paste(255, (30, 40, 150, 120))
    found = edited.view(edited.Edited(mask.convert("RGB"), mask.reduce(2)), "seed", number)
    bright, marked = (np.asarray(one.convert("L").resize((SIDE, SIDE), Image.BOX)) > 127 for one in found)
    assert (bright != marked).mean() < 0.03


@pytest.mark.parametrize("seed", "abc")
def test_a_blend_changes_only_its_region_and_a_control_is_not_marked(seed, astronaut):
    photo, donor = astronaut.reduce(2), astronaut.rotate(90)
    picture, mask = edited.blend(photo, donor, seed)
    changed = np.asarray(ImageChops.difference(picture, photo).convert("L").resize(mask.size, Image.BOX)) > 0
    marked = np.asarray(mask) > 0
    assert changed[marked].mean() > 0.9 > 0.15 > changed[~marked].mean()
    control = edited.control(photo, donor, seed)
    assert (control.picture != photo, control.mask.getbbox()) == (True, None)


@pytest.mark.parametrize("seed", "abcd")
def test_an_edit_that_is_pasted_back_leaves_the_original_around_it(seed, astronaut):
    mask = Image.new("L", (64, 64))
    mask.paste(255, (16, 16, 40, 40))
    found = edited.pasted_back(edited.Edited(Image.new("RGB", (256, 256), "lime"), mask), astronaut, seed).picture
    side, original = found.width, astronaut.resize(found.size, Image.LANCZOS)
    assert found.getpixel((side * 28 // 64,) * 2) == (0, 255, 0)
    changed = np.array(ImageChops.difference(found, original).getbbox()) * 64 / side
    np.testing.assert_allclose(changed, (16, 16, 40, 40), atol=2)


@pytest.mark.slow
@pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
def test_the_fit_finds_a_faint_tell_in_pictures_that_it_has_not_seen(design, tmp_path):
    def draw(kind):
        features, mask = noise.standard_normal((8, 8, cells.CHANNELS), np.float32), np.zeros((16, 16), np.uint8)
        if kind == "inpainted":
            top, left = noise.integers(5, size=2)
            features[top : top + 4, left : left + 4, -200:] += 0.5
            mask[2 * top : 2 * top + 8, 2 * left : 2 * left + 8] = 255
        np.save(path := tmp_path / f"{noise.integers(2**40)}.npy", 50 + features)
        return fit_repaint.View(path, mask, kind, "source")

    noise, kinds = np.random.default_rng(0), ["inpainted", "real"]
    head = fit_repaint.fit_head([draw(kind) for kind in kinds * 60], design, seed=0, steps=80)
    unseen = [draw(kind) for kind in kinds * 10]
    found = head(torch.from_numpy(np.stack([np.load(view.cells) for view in unseen]))[..., head.channels])
    assert roc_auc_score([1, 0] * 10, found.odds) > 0.9
    assert roc_auc_score(np.ravel([view.mask for view in unseen[::2]]), found.where[::2].flatten()) > 0.9


def test_every_source_of_the_inpaintings_is_credited():
    listed, credited = (
        list(csv.DictReader((Path(__file__).parents[1] / f"data/training-{name}.csv").read_text().splitlines()))
        for name in ("inpaintings", "inpainting-sources")
    )
    assert {row["repository"] for row in listed} == {row["repository"] for row in credited if row["terms"]}
