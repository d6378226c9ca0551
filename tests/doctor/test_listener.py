import socket
import subprocess
import threading
from contextlib import contextmanager

import pytest
import uvicorn
from fastapi import FastAPI

from reid_plugin.api.guard import Guard
from reid_plugin.api.tokens import Tokens
from reid_plugin.config import HttpConfig
from reid_plugin.doctor.listener import check_listener
from reid_plugin.errors import UserError
from tests.harness import free_port


@contextmanager
def serving(app, http):
    tls = {"ssl_certfile": http.tls_certificate, "ssl_keyfile": http.tls_key}
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off", **tls))
    with socket.create_server((http.host, http.port)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(params=["plain", "tls"])
def http(request, tmp_path):
    if request.param == "plain":
        return HttpConfig(port=free_port())
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=site -out certificate.pem -keyout key.pem"
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    return HttpConfig(port=free_port(), tls_certificate=f"{tmp_path}/certificate.pem", tls_key=f"{tmp_path}/key.pem")


def test_the_port_must_be_free_or_held_by_the_service(http):
    assert check_listener(http, in_cluster=False).endswith("is free")
    with serving(Guard(FastAPI(), Tokens.from_environment()[0], http, open_paths={"/healthz"}), http):
        assert "held by a running reid-plugin" in check_listener(http, in_cluster=False)
    with serving(FastAPI(), http), pytest.raises(UserError, match="is in use"):
        check_listener(http, in_cluster=False)


def test_tls_is_checked_for_a_cluster_too():
    with pytest.raises(UserError, match="needs TLS"):
        check_listener(HttpConfig(host="0.0.0.0"), in_cluster=True)
