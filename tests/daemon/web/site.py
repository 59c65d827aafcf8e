"""The real web server on a real store, with learning done on request."""

from contextlib import contextmanager
from html.parser import HTMLParser

import httpx

from lmstreamd.service import Service
from lmstreamd.settings import Settings
from lmstreamd.web.server import HttpServer
from tests.system.samples import catch_up, examples

TOKEN = "correct-horse"


class Site(httpx.Client):
    def __init__(self, service, url):
        super().__init__(base_url=url, timeout=60, trust_env=False)
        self.service = service
        self.url = url

    def send_json(self, path, body):
        return self.post(path, json=body).raise_for_status().json()

    def teach(self, *feedback):
        self.send_json("/v1/feedback", list(feedback or examples()))
        catch_up(self.service)

    def open(self, path, **query):
        answer = self.get(path, params=query or None, headers={"accept": "text/html"})
        return Page(answer.raise_for_status().text)

    def submit(self, action, **fields):
        answer = self.post(action, data=fields, follow_redirects=True)
        return Page(answer.raise_for_status().text)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self._words = [], []
        self.feed(html)
        self.text = " ".join(self._words)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self._words += data.split()

    def values(self, tag, attribute, start=""):
        found = (given.get(attribute) for name, given in self.elements if name == tag)
        return [value for value in found if value is not None and value.startswith(start)]

    def attribute(self, wanted, **matching):
        found = (given for _, given in self.elements if matching.items() <= given.items())
        return next((given[wanted] for given in found), None)

    @property
    def documents(self):
        return [httpx.URL(href).params["id"] for href in self.values("a", "href", "/document?")]


@contextmanager
def serve(database_url, fields=None, **http):
    settings = Settings(database_url=database_url, http={"port": 0, **http}, fields=fields or {})
    service = Service.open(settings)
    try:
        with HttpServer(service) as server, Site(service, server.url) as site:
            yield site
    finally:
        service.close()
