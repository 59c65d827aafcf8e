import json

import pytest
from click.testing import CliRunner
from fastapi.testclient import TestClient

import lmstream
from lmstreamd.cli import main
from lmstreamd.formats.files import FileOptions, Reader
from lmstreamd.service import Service
from lmstreamd.settings import Settings
from lmstreamd.web.app import create_app
from tests.system.samples import FINANCE, SPORT, catch_up, examples


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write text, bytes, or records as JSON Lines, in the working directory. Gives the name."""
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write


@pytest.fixture
def reports():
    return []


@pytest.fixture
def reader(reports):
    return lambda **options: Reader(FileOptions(**options), reports.append)


@pytest.fixture
def votes(reader):
    """The id, text and labels of each vote in a file."""

    def votes(path, **options):
        return [(x.id, x.text, x.labels) for x in reader(**options).feedback([path])]

    return votes


@pytest.fixture(scope="package")
def model_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "topics.model"
    texts = [SPORT, "足球 比赛 球迷", FINANCE, "银行 股票 利率"]
    lmstream.train(texts * 10, ["sport", "sport", "finance", "finance"] * 10).save(path)
    return str(path)


@pytest.fixture
def command():
    def command(*arguments, url=None, input=None):
        environment = {"LMSTREAM_DATABASE_URL": url}
        return CliRunner().invoke(main, arguments, input, environment, catch_exceptions=False)

    return command


@pytest.fixture
def service(database_url):
    opened = Service.open(Settings(database_url=database_url))
    yield opened
    opened.learner.release()
    opened.close()


@pytest.fixture
def client(service):
    """The HTTP API of a service that has learnt sport and finance."""
    client = TestClient(create_app(service), base_url="http://127.0.0.1")
    client.post("/v1/feedback", json=examples()).raise_for_status()
    catch_up(service)
    return client


@pytest.fixture
def sql(service):
    def sql(query):
        with service.store.database.read() as connection:
            return [tuple(row) for row in connection.exec_driver_sql(query)]

    return sql


@pytest.fixture
def sizes(service):
    """Learn what is pending, then give each class's number of documents."""

    def sizes():
        catch_up(service)
        return {found.name: found.documents for found in service.store.labels.classes()}

    return sizes
