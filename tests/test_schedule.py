import os
import re
import signal
import socket
import subprocess
import sys
import time
from types import SimpleNamespace

import httpx
import pytest
from filelock import FileLock

from overpaint.flows.schedule import scheduled_scan
from overpaint.inputs import files


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(1)
    return found


@pytest.mark.slow
def test_a_schedule_really_fires_and_publishes_its_summary(quick, make_photos, tmp_path, query):
    make_photos(tmp_path / "in", 2)
    (tmp_path / "params.yaml").write_text(quick.model_dump_json())
    command = [sys.executable, "-m", "overpaint", "serve", "in", "--cron", "* * * * * */20"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as serving:
        try:
            port = int(re.search(r"127\.0\.0\.1:(\d+)", serving.stdout.readline())[1])
            password = tuple((quick.out / "prefect/password").read_text().split(":"))

            def artifacts(auth=password):
                return httpx.post(
                    f"http://127.0.0.1:{port}/api/artifacts/filter", auth=auth, trust_env=False, timeout=30
                )

            assert artifacts(None).status_code == 401
            assert "Images scored: 2." in wait_for(lambda: artifacts().json())[-1]["data"]
            assert len(query(quick.out)) == 2
        finally:
            serving.send_signal(signal.SIGTERM)
            serving.communicate(timeout=90)
    with socket.socket() as probe:
        assert probe.connect_ex(("127.0.0.1", port)) != 0


@pytest.mark.usefixtures("prefect_server")
def test_an_empty_folder_is_fine_and_an_arriving_file_waits(quick, make_photos, tmp_path, query, monkeypatch):
    (tmp_path / "in").mkdir()
    scheduled_scan(tmp_path / "in", quick)
    arrived, arriving = make_photos(tmp_path / "in", 2)
    os.utime(arrived, (time.time() + 3600,) * 2)  # from a camera in another time zone
    now = time.time() + 10
    monkeypatch.setattr(files, "time", SimpleNamespace(time_ns=lambda: int(now * 1e9)))
    with FileLock(quick.out / "store/.scheduled-scan"):  # as while another run is at work
        scheduled_scan(tmp_path / "in", quick)
    assert not (quick.out / "scores.db").exists()
    os.utime(arriving, (now - 1,) * 2)
    scheduled_scan(tmp_path / "in", quick)
    assert [row["path"] for row in query(quick.out)] == [str(arrived)]


@pytest.mark.slow
def test_a_bad_schedule_stops_at_once(cli):
    done = cli("serve", ".", "--cron", "hourly")
    assert (done.returncode, "no cron schedule" in done.stderr) == (2, True)
