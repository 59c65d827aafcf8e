import pytest

from tests.servers import kafka, missing
from tests.system.rig import Rig


@pytest.fixture(scope="package")
def broker(tmp_path_factory):
    if problem := kafka.missing():
        missing(problem)
    with kafka.Broker(tmp_path_factory.mktemp("kafka")) as running:
        yield running


@pytest.fixture
def rig(tmp_path, database_url, broker):
    """On each database in turn."""
    with Rig(tmp_path, database_url, broker) as made:
        yield made


@pytest.fixture
def postgres_rig(tmp_path, postgres_url, broker):
    with Rig(tmp_path, postgres_url, broker) as made:
        yield made


@pytest.fixture
def sqlite_rig(tmp_path, sqlite_url, broker):
    with Rig(tmp_path, sqlite_url, broker) as made:
        yield made


@pytest.fixture
def http_rig(tmp_path, sqlite_url):
    """With no Kafka."""
    with Rig(tmp_path, sqlite_url) as made:
        yield made
