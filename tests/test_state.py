"""What a command may do to its process, and the library may not."""

import io
import os
import subprocess
import sys
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from diffusers.utils import hub_utils
from huggingface_hub import constants
from huggingface_hub.utils import build_hf_headers
from PIL import Image

import overpaint
from overpaint.engine import hub
from overpaint.engine.autoencoder import load_autoencoder
from overpaint.engine.hardware import Hardware
from overpaint.engine.model_cache import cached_model
from overpaint.flows.execution import server, workers
from overpaint.imaging.images import encode, open_image
from overpaint.runtime import process
from overpaint.runtime.overrides import Attributes
from overpaint.tasks import node

UNTOUCHED = """
import os
from PIL import Image, PngImagePlugin

def state():
    return dict(os.environ), Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK

before = state()
import overpaint
from overpaint import scan
assert state() == before
assert scan(Image.new("RGB", (200, 200)), fpr=0.1)[0].verdict == "inconclusive"
assert state() == before
"""

SWITCHES = """
import contextlib, sys
from overpaint.cli import main

sys.argv[1:] = ["--help"]
with contextlib.suppress(SystemExit):
    main()
from huggingface_hub.constants import HF_HUB_DISABLE_TELEMETRY
from prefect.settings import get_current_settings

prefect = get_current_settings()
print(prefect.server.analytics_enabled, prefect.cloud.enable_orchestration_telemetry, not HF_HUB_DISABLE_TELEMETRY)
"""


@pytest.fixture
def no_switches(monkeypatch):
    for name in process.NO_TELEMETRY:
        monkeypatch.delenv(name)


def test_importing_and_scanning_leave_the_process_as_it_was():
    subprocess.run([sys.executable, "-c", UNTOUCHED], env={}, check=True)


def test_a_command_turns_telemetry_off():
    assert subprocess.check_output([sys.executable, "-c", SWITCHES], env={}, text=True).split()[-3:] == ["False"] * 3


@pytest.mark.usefixtures("no_switches")
def test_workers_and_deployments_turn_telemetry_off(monkeypatch):
    assert node.environment().items() >= process.NO_TELEMETRY.items()
    for deployment in yaml.safe_load((Path(__file__).parents[1] / "prefect.yaml").read_text())["deployments"]:
        assert deployment["work_pool"]["job_variables"]["env"] == process.NO_TELEMETRY
    workers.set_up_if_deployed()
    assert not os.environ.keys() & process.NO_TELEMETRY.keys()
    monkeypatch.setattr(workers, "deployment", SimpleNamespace(id="one"))
    workers.set_up_if_deployed()
    assert os.environ.items() >= process.NO_TELEMETRY.items()


@pytest.mark.usefixtures("no_switches")
@pytest.mark.parametrize("set_up_late", [False, True])
def test_the_api_loads_models_without_telemetry(set_up_late, monkeypatch):
    for module in (constants, hub_utils):
        monkeypatch.setattr(module, "HF_HUB_DISABLE_TELEMETRY", False)
    if set_up_late:
        monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    with hub.loading("a model"):
        assert "torch" not in build_hf_headers(token=False)["user-agent"]
        assert "telemetry/off" in hub_utils.http_user_agent()
    assert not (constants.HF_HUB_DISABLE_TELEMETRY or hub_utils.HF_HUB_DISABLE_TELEMETRY)


def test_our_size_limit_holds_whatever_pillows_is(monkeypatch):
    content = encode(Image.new("L", (100, 100)), "PNG")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert open_image(content).size == (100, 100)
    with pytest.raises(Image.DecompressionBombError):
        Image.open(io.BytesIO(content))


def test_overlapping_blocks_restore_an_attribute_when_the_last_ends():
    library = SimpleNamespace(limit=1)
    with (raised := Attributes((library, "limit", 2))):
        with raised:
            pass
        assert library.limit == 2
    assert library.limit == 1


def test_the_proxy_is_bypassed_only_within_the_block(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "intranet")
    monkeypatch.delenv("no_proxy", raising=False)
    before = dict(os.environ)
    with server.bypass_proxy():
        assert os.environ["no_proxy"] == os.environ["NO_PROXY"] == "intranet,127.0.0.1"
    assert os.environ == before


def test_a_model_is_kept_until_it_is_released(tiny_autoencoder):
    hardware = Hardware.choose("cpu")
    loaded = weakref.ref(load_autoencoder(tiny_autoencoder, hardware))
    assert load_autoencoder(tiny_autoencoder, hardware) is loaded()
    overpaint.release_models()
    assert loaded() is None


def test_the_least_recently_used_model_makes_room():
    loads = []
    load = cached_model(most=2)(lambda name: loads.append(name) or name)
    assert [*map(load, "abacab")] == [*"abacab"]
    assert loads == [*"abcb"]


def test_threads_share_one_copy_of_a_model():
    load = cached_model()(lambda _: time.sleep(0.05) or object())
    with ThreadPoolExecutor(4) as threads:
        assert len({*threads.map(load, "aaaa")}) == 1


def test_the_hub_is_asked_only_for_a_model_that_the_cache_lacks(monkeypatch, tmp_path):
    monkeypatch.setattr(hub, "_download", lambda *_: tmp_path / "config.json")
    name = f"owner/model@{'0' * 40}"

    def build(location, revision=None):
        return revision or (Path(location) / "weights").read_text()

    assert hub.load(name, build) == "0" * 40
    (tmp_path / "weights").write_text("cached")
    assert hub.load(name, build) == "cached"
