import asyncio
import re
import subprocess
import sys

import httpx
import pytest
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from reid_plugin.api import bodies
from reid_plugin.api.app import create_app
from reid_plugin.config import HttpConfig
from tests.api.service import SECRETS, TOKENS, bearer, encoded, refusal, serving, status_before_body

SCOPES = {
    ("GET", "/v1/cameras"): "read",
    ("GET", "/v1/cameras/{camera}/view"): "read",
    ("GET", "/v1/identities"): "read",
    ("GET", "/v1/identities/{identity}"): "read",
    ("GET", "/v1/identities/{identity}/picture"): "read",
    ("GET", "/v1/identities/{identity}/tracks"): "read",
    ("GET", "/v1/tracks/{camera}/{track}"): "read",
    ("GET", "/v1/tracks/{camera}/{track}/picture"): "read",
    ("GET", "/v1/events"): "read",
    ("POST", "/v1/search"): "read",
    ("GET", "/v1/pairs"): "read",
    ("GET", "/v1/topology"): "read",
    ("GET", "/v1/webhooks"): "read",
    ("GET", "/metrics"): "read",
    ("POST", "/v1/cameras/{camera}/crops"): "ingest",
    ("POST", "/v1/answers"): "ingest",
    ("DELETE", "/v1/identities/{identity}"): "admin",
    ("POST", "/v1/identities/{identity}/merge"): "admin",
    ("POST", "/v1/identities/{identity}/split"): "admin",
    ("GET", "/v1/audit"): "admin",
}
UPLOADS = ["/v1/search", "/v1/cameras/lobby/crops"]
STRANGER, SERVER = "192.0.2.9", "192.0.2.1"


def filled(path):
    return re.sub(r"{\w+}", "1", path)


def test_every_route_but_health_and_the_console_needs_a_token(client, faults):
    del client.headers["Authorization"]
    others = [
        ("GET", path) for path in ("/openapi.json", "/v1/token", "/console/", "/healthz/", "/healthz%0A", "/x/healthz")
    ]
    wrong = ["Bearer", "Bearer wrong", "Bearer admin-secre", "Basic admin-secret", "admin-secret", b"Bearer \xff"]
    for method, path in [*SCOPES, *others, ("OPTIONS", "/v1/cameras")]:
        for headers in [{}, *({"Authorization": value} for value in wrong)]:
            response = client.request(method, filled(path), headers=headers)
            assert "Authorization: Bearer" in refusal(response, 401)
            assert response.headers["www-authenticate"] == "Bearer"
    assert faults.calls == 0
    assert client.get("/healthz").json() == {"status": "ok"}


def test_each_route_takes_its_own_scope_and_admin(client):
    for (method, path), needed in SCOPES.items():
        for scope in SECRETS:
            with client.stream(method, filled(path), headers=bearer(scope)) as response:
                assert (response.status_code == 403) == (scope not in (needed, "admin")), (path, scope)
                assert response.headers["cache-control"] == "no-store"


def test_the_description_names_every_route_with_its_scope_and_errors(client):
    schema = client.get("/openapi.json", headers=bearer("ingest")).json()
    routes = {(method.upper(), path): each for path, all_ in schema["paths"].items() for method, each in all_.items()}
    assert "security" not in routes.pop(("GET", "/healthz"))
    for path in ("/openapi.json", "/v1/token", "/v1/progress"):
        assert routes.pop(("GET", path))["security"] == [{"bearer": []}]
    assert {key: each["security"] for key, each in routes.items()} == {
        key: [{"bearer": [scope]}] for key, scope in SCOPES.items()
    }
    for each in routes.values():
        assert all("application/json" in each["responses"][code]["content"] for code in ("401", "403", "429", "503"))
    assert set(re.findall(r"#/components/schemas/([\w-]+)", str(schema))) == set(schema["components"]["schemas"])
    assert "HTTPValidationError" not in schema["components"]["schemas"]
    refusal(client.get("/docs"), 404)
    refusal(client.put("/v1/cameras"), 405)


def test_refusals_do_not_wait_for_the_body(client):
    for path, wrong_scope in zip(UPLOADS, ["ingest", "read"], strict=True):
        assert status_before_body(client, path, {"Content-Length": 100}) == 401
        assert status_before_body(client, path, {"Content-Length": 100} | bearer(wrong_scope)) == 403
        assert status_before_body(client, path, {"Content-Length": 10**12} | bearer("admin")) == 413


def test_a_chunked_body_is_limited_too(client):
    for path, mebibytes in zip(UPLOADS, [16, 4], strict=True):
        response = client.post(path, content=(bytes(2**20) for _ in range(mebibytes + 1)))
        assert "content-length" not in response.request.headers
        assert f"{mebibytes} MiB" in refusal(response, 413)


def test_a_body_that_never_comes_is_given_up(client, monkeypatch):
    monkeypatch.setattr(bodies, "TIMEOUT_S", 0.05)
    assert status_before_body(client, "/v1/search", {"Content-Length": 100} | bearer("read")) == 408


def test_each_token_has_its_own_allowance(site, store):
    with serving(site, lambda: store, requests_per_second=0.001) as client:
        for _ in range(5):
            refusal(client.get("/v1/cameras", headers={"Authorization": "Bearer wrong"}), 401)
        assert client.get("/v1/cameras").is_success
        response = client.get("/v1/cameras")
        assert "requests_per_second" in refusal(response, 429)
        assert 900 < int(response.headers["retry-after"]) <= 1000
        assert client.get("/v1/cameras", headers=bearer("read")).is_success
        assert client.get("/healthz").is_success


def test_search_has_a_tighter_limit(site, store):
    with serving(site, lambda: store, requests_per_second=20) as client:
        responses = [client.post("/v1/search", content=encoded()) for _ in range(18)]
        assert all(response.is_success for response in responses[:10])
        assert "0.5 searches a second" in refusal(next(each for each in responses if each.is_error), 429)
        assert client.get("/v1/cameras").is_success


@pytest.mark.parametrize(
    ("url", "peer", "headers", "http", "trusted", "status"),
    [
        (f"http://{SERVER}", STRANGER, {}, {}, "127.0.0.1", 403),
        (f"http://{SERVER}", STRANGER, {"X-Forwarded-Proto": "https", "X-Forwarded-For": "::1"}, {}, "127.0.0.1", 403),
        (f"http://{SERVER}", STRANGER, {"X-Forwarded-Proto": "https"}, {}, "*", 403),
        (f"http://{SERVER}", STRANGER, {"X-Forwarded-For": "127.0.0.1", "Host": "localhost"}, {}, "*", 403),
        (f"http://{SERVER}", STRANGER, {}, {"behind_tls_proxy": True}, "127.0.0.1", 200),
        (f"https://{SERVER}", STRANGER, {}, {}, "127.0.0.1", 200),
        ("http://[::1]", "::1", {}, {}, "127.0.0.1", 200),
        ("http://127.0.0.1", "127.0.0.1", {"X-Forwarded-For": STRANGER}, {}, "127.0.0.1", 403),
        ("http://[::1]", "::1", {"X-Forwarded-For": STRANGER, "X-Forwarded-Proto": "https"}, {}, "::1", 200),
    ],
)
def test_plain_http_stays_on_loopback(site, store, url, peer, headers, http, trusted, status):
    """The addresses only fill in the ASGI scope: no socket is opened."""
    app = ProxyHeadersMiddleware(create_app(site, lambda: store, TOKENS, HttpConfig(**http)), trusted)

    async def ask():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app, client=(peer, 1))) as client:
            return await client.get(f"{url}/v1/cameras", headers=headers | bearer("read"))

    response = asyncio.run(ask())
    assert response.status_code == status
    assert ("behind_tls_proxy" in response.text) == (status == 403)


def test_the_api_imports_no_heavy_library():
    code = "import sys, reid_plugin.api.app; print(*sys.modules)"
    modules = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not modules & {"ray", "torch", "av", "faiss", "reid_plugin.tracking.engine"}
