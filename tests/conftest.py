"""Fixtures that every part shares: an empty, migrated store on each database."""

import shutil

import pytest

from lmstreamd.store import Store
from tests.servers.postgres import Postgres, name_of


def migrated(url):
    with Store(url) as store:
        store.upgrade()
    return url


@pytest.fixture(scope="session")
def postgres():
    """A test that stops this cluster must start it again."""
    with Postgres() as cluster:
        yield cluster


@pytest.fixture(scope="session")
def postgres_template(postgres):
    return name_of(migrated(postgres.create_database()))


@pytest.fixture(scope="session")
def sqlite_template(tmp_path_factory):
    path = tmp_path_factory.mktemp("template") / "lmstream.db"
    migrated(f"sqlite:///{path}")
    return path


@pytest.fixture
def postgres_url(postgres, postgres_template):
    url = postgres.create_database(postgres_template)
    yield url
    postgres.drop_database(url)


@pytest.fixture
def sqlite_url(sqlite_template, tmp_path):
    return f"sqlite:///{shutil.copy(sqlite_template, tmp_path / 'lmstream.db')}"


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request):
    return request.getfixturevalue(f"{request.param}_url")


@pytest.fixture
def bare_url(database_url, request, tmp_path):
    """A database of the same kind, with nothing in it."""
    if database_url.startswith("sqlite"):
        return f"sqlite:///{tmp_path / 'bare.db'}"
    return request.getfixturevalue("postgres").create_database()


@pytest.fixture
def store(database_url):
    with Store.open(database_url) as opened:
        yield opened
