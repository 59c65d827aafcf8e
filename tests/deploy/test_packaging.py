"""An install that has nothing but the package runs the demo, outside the checkout."""

import os
import re
import sys

import pytest

from tests.deploy.files import ROOT, run


def wheel(folder):
    run("uv", "build", "--out-dir", folder / "dist", ROOT)
    return next((folder / "dist").glob("*.whl"))


def git_url(folder):
    if not (ROOT / ".git").exists():
        pytest.skip("this copy is not a git repository")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_install_runs_the_demo(tmp_path, source):
    pins = tmp_path / "pins.txt"
    pins.write_text(run("uv", "export", "--frozen", "--no-emit-project", "--no-hashes", cwd=ROOT))
    venv = tmp_path / "venv"
    run("uv", "venv", "--python", sys.executable, venv)
    run("uv", "pip", "install", "--python", venv, "--constraint", pins, source(tmp_path))
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    told = run(venv / "bin" / "lmstream", "demo", cwd=tmp_path, env=environment, timeout=600)
    assert re.search(r"^club .* sport [\d.]+ +finance [\d.]+$", told, re.MULTILINE), told
    assert re.search(r"^launch .* space [\d.]+$", told, re.MULTILINE), told
    assert re.search(r"^finance +human +5$", told, re.MULTILINE), told
