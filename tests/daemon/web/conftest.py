import pytest

from tests.daemon.web.site import TOKEN, serve


@pytest.fixture
def site(database_url):
    """Empty, on each database in turn."""
    with serve(database_url) as served:
        yield served


@pytest.fixture
def taught(site):
    """Knows sport and finance."""
    site.teach()
    return site


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    """Knows sport and finance, and is shared by tests that store nothing."""
    with serve(f"sqlite:///{tmp_path_factory.mktemp('reader')}/lmstream.db") as served:
        served.teach()
        yield served


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    url = f"sqlite:///{tmp_path_factory.mktemp('locked')}/lmstream.db"
    with serve(url, token=TOKEN, max_body_bytes=1000) as served:
        yield served
