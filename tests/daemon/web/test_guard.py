import re
import time

import httpx
import pytest

from lmstreamd.web.credentials import COOKIE, SESSION_SECONDS, Credentials
from lmstreamd.web.server import HttpError
from tests.daemon.web.site import TOKEN, serve

DOCUMENT = {"text": "goal"}
BEARER = {"authorization": f"Bearer {TOKEN}"}


@pytest.fixture(autouse=True)
def _signed_out(locked):
    locked.cookies.clear()


def test_only_probes_and_metrics_answer_without_the_token(locked):
    paths = locked.get("/openapi.json", headers=BEARER).json()["paths"]
    calls = [(method, re.sub("{.*}", "1", path)) for path in paths for method in paths[path]]
    calls += [("get", "/"), ("get", "/results.csv"), ("post", "/models/unpin")]

    answered = {path for method, path in calls if locked.request(method, path).status_code != 401}

    assert answered == {"/healthz", "/readyz", "/metrics"}


@pytest.mark.parametrize(
    ("authorization", "status"),
    [
        (f"Bearer {TOKEN}", 200),
        (f"token {TOKEN}", 200),
        (httpx.BasicAuth("anyone", TOKEN)._auth_header, 200),
        (httpx.BasicAuth(TOKEN, "")._auth_header, 401),
        (f"Bearer {TOKEN}x", 401),
        ("Bearer", 401),
        ("Basic A", 401),
        (b"Bearer \xff", 401),
    ],
)
def test_the_token_is_checked(locked, authorization, status):
    answer = locked.post("/v1/classify", json=DOCUMENT, headers={"authorization": authorization})

    assert answer.status_code == status


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:1", 200), ("[::1]:8460", 200), ("other.example", 403), ("[", 403)],
)
@pytest.mark.parametrize("path", ["/v1/status", "/metrics"])
def test_an_unknown_host_name_is_refused(reader, path, host, status):
    assert reader.get(path, headers={"host": host}).status_code == status


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "https://other.example"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
        {"sec-fetch-site": "same-site"},
    ],
)
def test_another_site_cannot_make_changes(reader, headers):
    answer = reader.post("/v1/documents", json={"id": "x", **DOCUMENT}, headers=headers)

    assert answer.status_code == 403
    assert "http.allowed_origins" in answer.json()["error"]
    assert reader.get("/v1/documents/x").status_code == 404


def test_listed_hosts_and_origins_are_let_in(sqlite_url):
    origin = "https://tool.example"
    with serve(sqlite_url, allowed_hosts=["Proxy.example"], allowed_origins=[origin]) as site:
        headers = {"host": "proxy.example", "origin": origin}
        answer = site.post("/v1/classify", json=DOCUMENT, headers=headers)

    assert (answer.status_code, answer.headers["access-control-allow-origin"]) == (200, origin)


@pytest.mark.parametrize("body", [b" " * 1001, [b" " * 600] * 2], ids=["declared", "chunked"])
def test_a_body_past_the_limit_is_refused(locked, body):
    answer = locked.post("/v1/documents", content=body, headers=BEARER)

    assert answer.status_code == 413
    assert "1,000 bytes" in answer.json()["error"]


def test_a_stranger_cannot_send_a_large_body_to_the_sign_in_form(sqlite_url):
    with serve(sqlite_url, token=TOKEN) as site:
        assert site.post("/sign-in", data={"token": "x" * 20_000}).status_code == 413


def test_a_compressed_body_is_refused_by_name(reader):
    answer = reader.post("/v1/classify", content=b"\x1f\x8b", headers={"content-encoding": "gzip"})

    assert (answer.status_code, "Content-Encoding" in answer.text) == (415, True)


def test_signing_in_leads_back_to_the_page_and_signing_out_ends_it(locked):
    form = locked.get("/results?source=human", headers={"accept": "text/html"}).headers["location"]

    assert locked.post(form, data={"token": "wrong"}).status_code == 401
    answer = locked.post(form, data={"token": TOKEN})

    assert answer.headers["location"] == "/results?source=human"
    assert "HttpOnly" in answer.headers["set-cookie"]
    assert TOKEN not in answer.headers["set-cookie"]
    assert locked.get("/results").status_code == 200
    assert locked.post("/sign-out").status_code == 403
    assert locked.post("/sign-out", headers={"origin": locked.url}).status_code == 303
    assert locked.get("/results").status_code == 401


@pytest.mark.parametrize("target", ["https://x.example", "//x.example", "/\\x.example", "/\t/x"])
def test_signing_in_never_leads_to_another_site(locked, target):
    answer = locked.post("/sign-in", params={"next": target}, data={"token": TOKEN})

    assert answer.headers["location"] == "/"


def test_a_cookie_ends_with_time_or_a_new_token(locked):
    now = time.time()
    cookies = [
        Credentials(TOKEN).new_session(now),
        Credentials(TOKEN).new_session(now - SESSION_SECONDS - 1),
        Credentials("the old token").new_session(now),
        "nonsense",
    ]

    answers = [locked.get("/", headers={"cookie": f"{COOKIE}={cookie}"}) for cookie in cookies]

    assert [answer.status_code for answer in answers] == [200, 401, 401, 401]


def test_an_address_off_loopback_is_refused_without_a_token(sqlite_url):
    with pytest.raises(HttpError, match=r"http\.token"), serve(sqlite_url, host="192.0.2.1"):
        pass


def test_a_port_in_use_is_named(reader, sqlite_url):
    port = reader.base_url.port
    with pytest.raises(HttpError, match=f"{port}.*in use"), serve(sqlite_url, port=port):
        pass
