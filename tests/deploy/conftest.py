import os
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

from tests.deploy.files import ROOT, dockerfile, run
from tests.servers import missing


@pytest.fixture(scope="package")
def public_folder():
    """Unlike pytest's own, another user can enter it."""
    with tempfile.TemporaryDirectory(prefix="lmstream-deploy-") as name:
        Path(name).chmod(0o755)
        yield Path(name)


@pytest.fixture(scope="package")
def install(public_folder):
    """What the Dockerfile's first stage makes, by its own COPY and uv commands. Root owns it."""
    if sys.platform != "linux" or os.geteuid() != 0:
        missing("needs root on Linux, to run the daemon as another user")
    build, _ = dockerfile()
    source, target = public_folder / "source", public_folder / "install"
    source.mkdir()
    for line in build["COPY"]:
        *names, destination = line.split()
        for name in names:
            copy = shutil.copytree if (ROOT / name).is_dir() else shutil.copy
            copy(ROOT / name, source / destination)
    # The system's Python, as one in root's home is closed to other users.
    where = {"UV_PROJECT_ENVIRONMENT": str(target), "UV_PYTHON": "/usr/bin/python3"}
    run(*shlex.split(build["RUN"][-1]), cwd=source, env=os.environ | where)
    shutil.rmtree(source)
    return target
