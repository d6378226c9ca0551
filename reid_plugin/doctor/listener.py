"""Checks the HTTP settings, whether or not the service is running."""

import errno
import ssl
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPSConnection

from reid_plugin.config import HttpConfig
from reid_plugin.errors import UserError
from reid_plugin.serving.listener import check_http, check_tls

TIMEOUT_S = 5
LOOPBACK_FOR_ANY = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def check_listener(http: HttpConfig, *, in_cluster: bool) -> str:
    place = f"{http.host} port {http.port}{' with TLS' if http.tls_certificate else ''}"
    check_tls(http)
    if in_cluster:
        return f"{place}, on the cluster's head node; whether it is free there is not checked"
    try:
        check_http(http)
    except UserError as error:
        if getattr(error.__cause__, "errno", None) == errno.EADDRINUSE and _is_our_service(http):
            return f"{place} is held by a running reid-plugin"
        raise
    return f"{place} is free"


def _is_our_service(http: HttpConfig) -> bool:
    """Knows it by how it refuses a request with no token. Nothing secret is sent, so any certificate will do."""
    host = LOOPBACK_FOR_ANY.get(http.host, http.host)
    connection = HTTPConnection(host, http.port, TIMEOUT_S)
    if http.tls_certificate:
        context = ssl.create_default_context()
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        connection = HTTPSConnection(host, http.port, timeout=TIMEOUT_S, context=context)
    try:
        with closing(connection):
            connection.request("GET", "/v1/cameras")
            response = connection.getresponse()
            return response.status == HTTPStatus.UNAUTHORIZED and b"REID_TOKEN" in response.read(1024)
    except HTTPException, OSError:
        return False
