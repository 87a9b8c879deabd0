from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import overpaint
from overpaint.flows.calibrate import calibrate
from overpaint.imaging.conditions import CONDITIONS
from overpaint.imaging.copies import first_copies, thumbnail
from overpaint.imaging.images import recompress
from overpaint.runtime.errors import SetupError
from overpaint.runtime.shipped import SHIPPED
from overpaint.scanning.calibration import Calibration, calibration_path, find_calibration, photos_needed
from overpaint.scanning.scoring import configuration
from overpaint.settings import Settings

CALIBRATED = ["aeroblade", "auto", "likeness", "trace", "turn"]


@given(st.lists(st.integers(-5, 5), min_size=2, max_size=40), st.floats(0.01, 0.99))
def test_of_exchangeable_photos_at_most_the_asked_share_is_flagged(scores, fpr):
    """The conformal guarantee in its exact form: hold out each photo in turn. Ties included."""
    others = (Calibration(configuration={}, scores={"all": scores[:n] + scores[n + 1 :]}) for n in range(len(scores)))
    assert sum(rest.p_value(score) <= fpr for rest, score in zip(others, scores, strict=True)) <= fpr * len(scores)


def test_the_rate_holds_for_the_worst_condition_and_not_only_the_mixture():
    draw = np.random.default_rng(0)
    scores = {"lossless": draw.normal(0, 1, 999), "jpeg": draw.normal(0, 1, 999), "shrunk": draw.normal(2, 1, 999)}
    calibration = Calibration(configuration={}, scores={name: list(values) for name, values in scores.items()})
    assert 0.03 < np.mean([calibration.p_value(score) <= 0.05 for score in draw.normal(2, 1, 4000)]) < 0.07


@given(st.floats(1e-4, 0.49) | st.sampled_from([0.05, 0.01, 0.001, 1 / 3]))
def test_photos_needed_is_the_least_that_can_reach_the_rate(fpr):
    assert 1 / (photos_needed(fpr) + 1) <= fpr < 1 / photos_needed(fpr)


def test_copies_count_once(make_photos, tmp_path):
    photos = [Image.open(path) for path in make_photos(tmp_path, 40)]
    copies = [
        recompress(photos[0], quality=40),
        photos[1].resize((90, 90)),
        photos[2].rotate(90),
        photos[3].convert("L"),
    ]
    assert first_copies([thumbnail(photo) for photo in photos + copies + photos * 15]) == list(range(40))


@pytest.mark.parametrize("detector", CALIBRATED)
def test_the_defaults_have_a_shipped_calibration(detector, tmp_path):
    settings = Settings(detector=detector, out=tmp_path)
    calibration, path = find_calibration(settings, configuration(settings))
    assert path.is_relative_to(SHIPPED)
    # aeroblade is too slow for all four, and the few photos that were compared scored highest under these two.
    needed = {"shrunk", "shrunk+jpeg"} if detector == "aeroblade" else {"lossless", "jpeg", "shrunk+jpeg"}
    assert needed <= set(calibration.scores) <= set(CONDITIONS)


def test_no_stale_calibration_is_shipped():
    current = {calibration_path(SHIPPED, configuration(Settings(detector=name))) for name in CALIBRATED}
    assert set((SHIPPED / "calibrations").iterdir()) == current


def test_a_rate_below_the_calibrations_reach_is_refused(astronaut):
    with pytest.raises(SetupError, match=r"0\.001 needs 999 distinct real photos"):
        overpaint.scan(astronaut, detector="trace", fpr=0.001)


def test_ones_own_calibration_of_an_earlier_version_is_never_passed_over_in_silence(tmp_path):
    def find(detector):
        return find_calibration(settings := Settings(detector=detector, out=tmp_path), configuration(settings))[1]

    def save(made_for):
        Calibration(configuration=made_for, scores={"jpeg": [0] * 99}).save(calibration_path(tmp_path, made_for))

    save({"detector": "auto", "version": 4})
    with pytest.raises(SetupError, match=r"another version of auto\. Run `overpaint calibrate`"):
        find("auto")
    assert find("trace").is_relative_to(SHIPPED)
    save(configuration(Settings()))
    assert find("auto").is_relative_to(tmp_path)


@pytest.mark.usefixtures("prefect_server")
def test_calibrating_gives_verdicts_to_that_configuration_alone(quick, make_photos, tmp_path):
    photos = make_photos(tmp_path / "real", 12)
    Image.open(photos[0]).save(tmp_path / "real" / "copy.jpg")
    (tmp_path / "real" / "empty.png").touch()
    Image.new("RGB", (200, 200), "teal").save(tmp_path / "real" / "flat.png")
    settings = quick.model_dump() | {"fpr": 0.1}
    assert overpaint.scan(photos[0], **settings)[0].verdict == "inconclusive"

    summary = calibrate([tmp_path / "real"], Settings(**settings))
    assert (summary.files, summary.photos) == (15, 12)
    results = overpaint.scan(photos, **settings)
    assert {result.verdict for result in results} == {"no-evidence"}
    assert (
        sorted(result.score for result in results)
        == Calibration.model_validate_json(Path(summary.path).read_bytes()).scores["lossless"]
    )

    other = settings | {"turn": settings["turn"] | {"tile": 72}}
    assert overpaint.scan(photos[0], **other)[0].verdict == "inconclusive"
    with pytest.raises(SetupError, match="differs in tile"):
        overpaint.scan(photos[0], **other | {"calibration": summary.path})


@pytest.mark.usefixtures("prefect_server")
def test_calibrating_under_one_condition_gives_its_scores_and_does_not_stand_in_for_the_rest(make_photos, tmp_path):
    photos = make_photos(tmp_path / "real", 3)
    (plugin := tmp_path / "width.py").write_text(
        "from overpaint.detectors import Evidence\n"
        "def describe(settings): return {}\n"
        "def detect(pictures, settings): return [Evidence(one.width, 'its width') for one in pictures]\n"
    )

    def scores(*names):
        settings = Settings(detector=f"py:{plugin}", fpr=0.25, out=tmp_path / "out", calibrate={"conditions": names})
        return Calibration.model_validate_json(calibrate(photos, settings).path.read_bytes()).scores

    shrunk, lossless, every = scores("shrunk"), scores("lossless"), scores(*CONDITIONS)
    assert lossless == {"lossless": sorted(Image.open(photo).width for photo in photos)}
    assert shrunk == {"shrunk": every["shrunk"]}
    assert max(shrunk["shrunk"]) < max(lossless["lossless"])
    assert tuple(every) == CONDITIONS


@pytest.mark.usefixtures("prefect_server")
def test_too_few_photos_are_refused_before_any_is_scored(quick, make_photos, tmp_path):
    with pytest.raises(SetupError, match=r"0.01 needs 99 distinct real photos, and the input has 3.*--fpr 0.25"):
        calibrate(make_photos(tmp_path, 3), quick)
    assert not quick.out.exists()
