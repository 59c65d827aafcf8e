import os
import re
from pathlib import Path

import pytest

from lmstream import Options
from lmstreamd.kafka.clients import check_options
from lmstreamd.settings import Settings, SettingsError, describe


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("LMSTREAM_")]:
        monkeypatch.delenv(name)

    def load(file="", **variables):
        Path("lmstream.toml").write_text(file)
        for name, value in variables.items():
            monkeypatch.setenv(f"LMSTREAM_{name}", value)
        return Settings.load()

    return load


def test_the_defaults_are_sqlite_on_loopback_without_kafka(load):
    settings = load()
    assert settings.database_url.get_secret_value() == "sqlite:///lmstream.db"
    assert (settings.http.host, settings.http.port) == ("127.0.0.1", 8460)
    assert (settings.reads_kafka, settings.model) == (False, Options())


def test_the_environment_overrides_the_file_one_setting_at_a_time(load):
    file = '[http]\nport = 1\nhost = "::1"\n[model]\norder = 3\nunit = "char"'
    settings = load(file, HTTP__PORT="2", MODEL__ORDER="1", MODEL__REFINE="false", MODEL__MU="50")
    assert (settings.http.host, settings.http.port) == ("::1", 2)
    assert settings.model == Options(order=1, unit="char", refine=False, mu=50)


@pytest.mark.parametrize(
    ("file", "variables", "message"),
    [
        ("", {"DATABSE_URL": "x"}, "LMSTREAM_DATABSE_URL. Did you mean LMSTREAM_DATABASE_URL?"),
        ("", {"HTTP_PORT": "1"}, "Did you mean LMSTREAM_HTTP__PORT?"),
        ("", {"PORT": "8000"}, "Unknown setting LMSTREAM_PORT"),
        ("", {"HTTP__PROT": "1"}, "Did you mean LMSTREAM_HTTP__PORT?"),
        ("", {"ROLE__X": "1"}, "ROLE__X"),
        ("", {"HTTP__PORT": "eighty"}, "http.port (LMSTREAM_HTTP__PORT)"),
        ("", {"HTTP__TOKEN": ""}, "http.token"),
        ("", {"HTTP__ALLOWED_HOSTS": "a,b"}, "LMSTREAM_HTTP__ALLOWED_HOSTS must be JSON"),
        ("", {"MODEL__SMOOTHING": "magic"}, "model.smoothing"),
        ("", {"LEARNING__LEARN_SECONDS": "inf"}, "learning.learn_seconds"),
        ("", {"KAFKA__BOOTSTRAP_SERVERS": "127.0.0.1:1"}, "database_url must be given"),
        ("", {"KAFKA__SECURITY_PROTOCOL": "SASL_SSL"}, "needs sasl_username"),
        ("", {"KAFKA__RESULTS_TOPIC": "lmstream.documents"}, "must differ"),
        ("", {"WORKERS": "2"}, "workers above 1 needs"),
        ("", {"HTTP__TOKEN_FILE": "absent"}, "token_file cannot be read"),
        ("[model]\nordre = 2", {}, "model.ordre. Did you mean model.order?"),
        ("[model]\norder = 9", {}, "order must be"),
        ("[fields]\npreset = 'heritrix'", {}, "[fields]: preset must be"),
        ("[kafak]\ngroup_id = 'x'", {}, "Unknown setting kafak"),
        ("[http", {}, "lmstream.toml cannot be read"),
    ],
)
def test_a_wrong_setting_is_refused_by_name(load, file, variables, message):
    with pytest.raises(SettingsError, match=re.escape(message)):
        load(file, **variables)


def test_a_named_file_must_exist(tmp_path):
    with pytest.raises(SettingsError, match="no settings file"):
        Settings.load(tmp_path / "absent.toml")


def test_the_variables_of_a_kubernetes_service_are_not_settings(load):
    links = {"PORT": "tcp://127.0.0.1:80", "SERVICE_HOST": "127.0.0.1", "PORT_80_TCP_PORT": "80"}
    assert load(**links, DB_SERVICE_PORT_SQL="5432").http.port == 8460


def test_secrets_come_from_files_and_are_never_shown(load):
    Path("url").write_text("postgresql://u:hunter2@127.0.0.1/db\n")
    Path("token").write_text("hunter2\n")
    settings = load(DATABASE_URL_FILE="url", HTTP__TOKEN_FILE="token", KAFKA__BOOTSTRAP_SERVERS="b")
    assert settings.http.token.get_secret_value() == "hunter2"
    assert settings.database_url.get_secret_value().endswith("/db")
    assert "hunter2" not in repr(settings)
    with pytest.raises(SettingsError, match="not both") as refusal:
        load(HTTP__TOKEN="hunter2")
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("token", ["12345", "true", "null", '{"a": 1}'])
def test_a_secret_that_looks_like_json_stays_text(load, token):
    assert load(HTTP__TOKEN=token).http.token.get_secret_value() == token


@pytest.mark.parametrize(
    ("variable", "value"),
    [("CONSUMER__ENABLE_AUTO_COMMIT", "true"), ("PRODUCER__ACKS", "0"), ("CLIENT__LINGER", "1")],
)
def test_a_client_option_that_is_unknown_or_unsafe_is_refused(load, variable, value):
    with pytest.raises(SettingsError, match=variable.lower().replace("__", ".")):
        check_options(load(**{f"KAFKA__{variable}": value}).kafka)


def test_the_manual_lists_every_setting_with_its_description():
    page = (Path(__file__).parents[3] / "docs" / "settings.md").read_text()
    listed = dict(re.findall(r"^\| `([\w.]+)` \|.*\| (.+) \|$", page, re.MULTILINE))
    assert listed == {name: description for name, _, description in describe()}
