from pathlib import Path

import pytest

from overpaint.runtime.errors import SetupError
from overpaint.settings import Settings, load_settings, parse_assignment


def test_flags_win_over_the_file_and_the_file_over_defaults(tmp_path):
    (tmp_path / "params.yaml").write_text("\ufefffpr: 5e-2\r\nout:\r\nturn:\r\n  tile: 96\r\n  autoencoders: a/b\r\n")
    settings = load_settings(tmp_path / "params.yaml", dict([parse_assignment("turn.tile=128")]))
    assert (settings.fpr, settings.turn.tile, settings.turn.autoencoders) == (0.05, 128, ("a/b",))
    assert settings.out == Settings().out


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("detecter: turn", "did you mean 'detector'"),
        ("turn: {tiles: 128}", "turn.*did you mean 'tile'"),
        ("turn: {tile: 100}", "turn.tile.*multiple of 8"),
        ("detector: nope", "choose one of .*turn"),
        ("fpr: 5", "fpr.*less than 1"),
        ("fpr: [", "not valid YAML"),
        ("- fpr", "key: value"),
    ],
)
def test_a_bad_setting_names_itself(tmp_path, text, message):
    (tmp_path / "params.yaml").write_text(text)
    with pytest.raises(SetupError, match=message):
        load_settings(tmp_path / "params.yaml")


def test_the_example_file_states_every_default():
    import yaml

    stated = yaml.safe_load((Path(__file__).parents[1] / "params.yaml").read_text())
    assert stated == Settings().model_dump(mode="json")
