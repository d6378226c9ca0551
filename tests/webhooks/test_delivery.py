import base64
import json
import math
import os
import ssl
import subprocess
import sys

import pytest

from reid_plugin.config import WebhookConfig
from reid_plugin.webhooks import delivery
from reid_plugin.webhooks.delivery import UndeliveredError, ping
from tests.receiver import SECRET, Receiver

OTHER_SECRET = "whsec_" + base64.b64encode(b"another secret of 24 bytes").decode()


def failure(url, secret=SECRET):
    with pytest.raises(UndeliveredError) as caught:
        ping(WebhookConfig(url=url, secret=secret))
    assert "hunter2" not in str(caught.value)
    return caught.value


@pytest.mark.parametrize(
    "typed", [SECRET, SECRET.removeprefix("whsec_"), SECRET.rstrip("="), f"{OTHER_SECRET} {SECRET}"]
)
def test_the_reference_library_accepts_the_signature(receiver, typed):
    ping(WebhookConfig(url=receiver.url.replace("//", "//ann:p%40ss@"), secret=typed))
    (attempt,) = receiver.attempts
    assert (attempt.path, json.loads(attempt.body)["type"]) == ("/in?token=hunter2", "ping")
    assert attempt.headers["Content-Type"] == "application/json"
    assert attempt.headers["Authorization"] == f"Basic {base64.b64encode(b'ann:p@ss').decode()}"


def test_the_reference_library_refuses_another_secret(receiver):
    assert "401" in str(failure(receiver.url, OTHER_SECRET))


def test_a_redirect_is_not_followed(receiver):
    receiver.status, receiver.headers = 307, {"Location": "/elsewhere"}
    assert "redirects are not followed" in str(failure(receiver.url))
    assert len(receiver.attempts) == 1


@pytest.mark.parametrize(
    ("status", "header", "wait_s"), [(429, "7", 7), (503, "9" * 400, 600), (503, "soon", 0), (410, "7", math.inf)]
)
def test_a_receiver_may_ask_for_a_rest(receiver, status, header, wait_s):
    receiver.status, receiver.headers = status, {"Retry-After": header}
    assert failure(receiver.url).retry_after_s == wait_s


def test_each_failure_names_its_cause(receiver, closed_port, monkeypatch):
    assert "Connection refused" in str(failure(f"http://ann:hunter2@127.0.0.1:{closed_port}/hunter2"))
    assert "TLS failed" in str(failure(receiver.url.replace("http", "https")))
    monkeypatch.setattr(delivery, "TIMEOUT_S", 0.05)
    receiver.flowing.clear()
    assert "did not answer" in str(failure(receiver.url))


def test_a_certificate_must_be_trusted(tmp_path):
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", "key", "-out", "cert"], cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    with Receiver(tls=tls) as receiver:
        assert "SSL_CERT_FILE" in str(failure(receiver.url))
        assert not receiver.attempts
        script = f"import {delivery.__name__} as d; d.ping(d.WebhookConfig(url={receiver.url!r}, secret={SECRET!r}))"
        subprocess.run(
            [sys.executable, "-c", script], env=os.environ | {"SSL_CERT_FILE": tmp_path / "cert"}, check=True
        )
        assert len(receiver.events) == 1
