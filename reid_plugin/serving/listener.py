"""Checks the HTTP settings before anything starts."""

import errno
import socket
import ssl
from pathlib import Path

from reid_plugin.config import HttpConfig, is_loopback
from reid_plugin.errors import UserError


def check_http(http: HttpConfig) -> None:
    """Raises `UserError` unless this machine can listen as configured, and safely."""
    check_tls(http)
    try:
        family, *_, address = socket.getaddrinfo(http.host, http.port, type=socket.SOCK_STREAM)[0]
        socket.create_server(address, family=family).close()
    except (OSError, UnicodeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            advice = "is in use. Stop the program that holds it, or change http.port"
        elif isinstance(error, PermissionError):
            advice = "needs privileges. Set http.port to 1024 or above"
        else:
            advice = "is not an address of this machine. Correct http.host, or use 127.0.0.1"
        raise UserError(f"{http.host} port {http.port} {advice}.") from error


def check_tls(http: HttpConfig) -> None:
    """Raises `UserError` if the token would cross a network in the clear, or if the TLS files are unusable."""
    files = tls_files(http)
    if files is None:
        if not is_loopback(http.host) and not http.behind_tls_proxy:
            raise UserError(
                f"http.host {http.host} is not loopback, so it needs TLS. Set http.tls_certificate and http.tls_key, "
                "or set http.behind_tls_proxy if a proxy in front provides TLS."
            )
        return
    for key, path in zip(("tls_certificate", "tls_key"), files, strict=True):
        try:
            Path(path).open("rb").close()
        except OSError as error:
            raise UserError(f"http.{key} {path} cannot be read: {error.strerror}. Correct the path.") from error
    try:
        # Without a password, OpenSSL would ask the terminal for that of an encrypted key.
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(*files, password="")
    except OSError as error:
        raise UserError(
            f"{files[0]} and {files[1]} are not a certificate and its key. "
            "Give a matching pair in PEM format, with no passphrase on the key."
        ) from error


def tls_files(http: HttpConfig) -> tuple[str, str] | None:
    """The absolute paths of the certificate and the key, since Serve's proxy may run in another folder."""
    if not http.tls_certificate and not http.tls_key:
        return None
    if not http.tls_certificate or not http.tls_key:
        raise UserError("TLS needs both http.tls_certificate and http.tls_key. Set the other one too.")
    return str(Path(http.tls_certificate).expanduser().absolute()), str(Path(http.tls_key).expanduser().absolute())
