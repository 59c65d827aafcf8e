import pytest
import structlog.testing
from click.testing import CliRunner

from lmstreamd.cli import main
from tests.daemon.store.rig import Rig


@pytest.fixture
def rig(store):
    return Rig(store)


@pytest.fixture
def trained(rig):
    """Ten examples each of sport and finance, with their model served and the lease held."""
    return rig.train()


@pytest.fixture
def lmstream(database_url, tmp_path, monkeypatch):
    """Runs a command against the store, checks its exit status and gives its output."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LMSTREAM_DATABASE_URL", database_url)
    # The runner's streams are closed after each command, and must not be logged to later.
    monkeypatch.setattr("lmstreamd.logs.configure", lambda *_: None)

    def run(*arguments, status=0):
        with structlog.testing.capture_logs():
            result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output if status else result.stdout

    return run
