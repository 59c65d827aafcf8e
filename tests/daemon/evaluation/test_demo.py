import os
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

DEMO = [sys.executable, "-m", "lmstreamd", "demo"]


@pytest.mark.parametrize(
    "stop",
    [lambda demo: os.killpg(demo.pid, signal.SIGINT), subprocess.Popen.terminate],
    ids=["Ctrl-C", "SIGTERM"],
)
def test_serve_keeps_the_console_open_and_then_leaves_nothing_behind(tmp_path, stop):
    (tmp_path / "lmstream.toml").write_text('database_url = "sqlite:///real.db"')
    environment = os.environ | {"LMSTREAM_DATABASE_URL": f"sqlite:///{tmp_path}/real.db"}
    with subprocess.Popen(
        [*DEMO, "--serve"],
        cwd=tmp_path,
        env=environment,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as demo:
        try:
            url, database = re.search(r"at (\S+), on (.+)\.", demo.stdout.readline()).groups()
            assert any("console is open" in line for line in demo.stdout)
            assert "Football club" in httpx.get(f"{url}/results", trust_env=False).text
        finally:
            stop(demo)
    assert demo.returncode == 0
    assert not Path(database).parent.exists()
    assert not (tmp_path / "real.db").exists()
    with pytest.raises(httpx.ConnectError):
        httpx.get(url, trust_env=False)


def test_a_daemon_that_cannot_start_is_explained():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        demo = subprocess.run([*DEMO, "--port", port], capture_output=True, text=True)
    assert demo.returncode == 1
    assert port in demo.stderr
    assert "Traceback" not in demo.stderr
