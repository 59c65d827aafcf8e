import jsonschema
import pytest
from fastapi.openapi.models import OpenAPI

from tests.system.samples import SPORT, documents

CALLS = [
    ("post", "/v1/documents", "", documents(3), 200),
    ("post", "/v1/documents", "", [{"text": SPORT}, {}], 422),
    ("post", "/v1/classify", "?explain=true", {"html": SPORT}, 200),
    ("post", "/v1/classify", "", {}, 422),
    ("post", "/v1/feedback", "", {"id": "d0", "labels": ["sport"]}, 202),
    ("post", "/v1/feedback", "", [{"id": "d0"}], 422),
    ("get", "/v1/documents/{id}", "", None, 200),
    ("get", "/v1/review", "", None, 200),
    ("get", "/v1/review", "?format=label-studio", None, 200),
    ("get", "/v1/review", "?limit=x", None, 422),
    ("get", "/v1/status", "", None, 200),
    ("get", "/healthz", "", None, 200),
    ("get", "/readyz", "", None, 200),
]


@pytest.fixture(scope="module")
def spec(reader):
    return reader.get("/openapi.json").json()


def test_the_description_is_openapi_and_lists_no_page(spec):
    OpenAPI.model_validate(spec)

    paths = {path for path in spec["paths"] if not path.startswith("/label-studio")}
    assert paths == {path for _, path, *_ in CALLS} | {"/metrics"}
    assert "HTTPValidationError" not in str(spec)


def test_real_requests_and_answers_fit_the_description(reader, spec):
    def check(value, described):
        schema = described["content"]["application/json"]["schema"]
        jsonschema.validate(value, schema | {"components": spec["components"]})

    for method, path, query, body, status in CALLS:
        answer = reader.request(method, path.format(id="d0") + query, json=body)
        operation = spec["paths"][path][method]

        assert answer.status_code == status
        check(answer.json(), operation["responses"][str(status)])
        if body:
            check(body, operation["requestBody"])
