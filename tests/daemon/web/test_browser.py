"""The console in a real browser, against a real `lmstream run`."""

import httpx
import pytest
from playwright.sync_api import expect

from lmstreamd.web.console.rendering import link
from tests.daemon.web.browser import chromium
from tests.daemon.web.site import TOKEN
from tests.system.rig import Rig, eventually
from tests.system.samples import SPACE, SPORT, train

MARKUP = "\"'></textarea></title></option><img src=x onerror=alert(1)><script>alert(2)</script>"

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def api(tmp_path, sqlite_url):
    with Rig(tmp_path, sqlite_url, http__token=TOKEN) as rig:
        train(rig)
        url = rig.start().url
        with httpx.Client(base_url=url, auth=("", TOKEN), timeout=60, trust_env=False) as client:
            yield client


@pytest.fixture
def page(browser, api):
    """Signed in. No script may fail, break the page's policy or open a dialog."""
    faults = []
    with browser.new_context(base_url=str(api.base_url)) as context:
        page = context.new_page()
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.goto("/")
        page.get_by_label("Token").fill(TOKEN)
        press(page, "Enter")
        yield page
    assert faults == []


def press(page, key):
    """A key that leads to another page."""
    with page.expect_navigation():
        page.keyboard.press(key)


def stored(api, id):
    found = api.get(f"/v1/documents/{id}").json()
    return found["source"], found["labels"]


def test_a_correction_from_the_keyboard_swaps_the_model(page, api):
    api.post("/v1/documents", json={"id": "launch", "text": f"{SPACE} {SPACE} team"})
    page.goto("/review")
    expect(page.locator(".text mark")).to_have_text(["team"])

    page.keyboard.type("cspace")
    press(page, "Enter")

    expect(page.get_by_role("status")).to_contain_text("space")
    page.get_by_role("link", name="Overview").click()
    expect(page.locator(".tiles")).to_contain_text("v2")
    page.get_by_role("link", name="Try").click()
    page.get_by_label("Text or HTML").fill(SPACE)
    press(page, "Control+Enter")
    expect(page.locator("#answer .tag")).to_have_text("space")
    expect(page.locator("#answer")).to_contain_text("version 2")

    page.goto("/review?last=launch")
    press(page, "u")
    eventually(lambda: stored(api, "launch")[0] == "model")

    page.goto("/review?id=launch")
    other = page.locator("[data-key='2']").get_attribute("value")
    page.keyboard.press("2")
    press(page, "Enter")
    eventually(lambda: stored(api, "launch") == ("human", [other]))

    api.post("/v1/documents", json=[{"id": id, "text": SPORT} for id in "abc"])
    page.goto("/review")
    shown = []
    for key in "s", "Enter", "n":
        shown.append(page.locator("#document").inner_text())
        press(page, key)
    expected = [("model", ["sport"]), ("human", ["sport"]), ("human", [])]
    eventually(lambda: [stored(api, id) for id in shown] == expected)


def test_a_double_press_casts_one_vote(page, api):
    api.post("/v1/documents", json={"id": "d", "text": SPORT})
    page.goto("/review")

    with page.expect_navigation():
        blocked = page.locator("#ballot").evaluate(
            """form => {
                const blocked = [];
                addEventListener("submit", event => blocked.push(event.defaultPrevented));
                form.requestSubmit();
                form.requestSubmit();
                return blocked;
            }"""
        )

    assert blocked == [False, True]
    assert len(api.get("/v1/documents/d").json()["feedback"]) == 1


def test_hostile_markup_stays_text(page, api):
    text, url, link_url = (
        f"{MARKUP} {SPACE}",
        f"javascript:alert(3)//{MARKUP}",
        "https://x.example/",
    )
    hostile = {"title": MARKUP, "text": text, "url": url, "metadata": {MARKUP: MARKUP}}
    feedback = {"id": MARKUP, "labels": [MARKUP], "annotator": MARKUP}
    api.post("/v1/documents", json={"id": MARKUP, **hostile}).raise_for_status()
    api.post("/v1/feedback", json=feedback).raise_for_status()
    eventually(lambda: api.post("/v1/classify", json=hostile).json()["labels"] == [MARKUP])
    quoted = {"id": "quoted", "text": text, "url": f'{link_url}"onclick="alert(4)'}
    api.post("/v1/documents", json=[{"id": "queued", **hostile}, quoted]).raise_for_status()

    def check():
        assert MARKUP in page.locator("main").text_content(), page.url
        assert page.locator("main img, main script, [onerror], [onclick]").count() == 0
        targets = page.locator("a").evaluate_all("links => links.map(link => link.href)")
        assert all(target.startswith((str(api.base_url), link_url)) for target in targets)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url

    page.set_viewport_size({"width": 375, "height": 700})
    for path in [
        *("/", "/results", "/classes", "/models/compare?before=1&after=2"),
        link("/review", id="queued"),
        link("/results", label=MARKUP),
        link("/class", name=MARKUP),
        link("/document", id=MARKUP),
        link("/document", id="quoted"),
    ]:
        page.goto(path)
        check()
    expect(page.locator("a[target=_blank]")).to_have_attribute("href", quoted["url"])

    page.goto("/try")
    page.get_by_label("Text or HTML").fill(text)
    press(page, "Control+Enter")
    check()
    expect(page.get_by_label("Text or HTML")).to_have_value(text)
