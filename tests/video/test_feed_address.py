import base64
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote

import pytest

from reid_plugin.config import CameraConfig
from reid_plugin.errors import UserError
from reid_plugin.video.address import locate
from reid_plugin.video.feed import check_source, probe


@pytest.mark.parametrize(
    ("source", "origin", "url"),
    [
        ("RTSP://cam", "rtsp://cam", "rtsp://cam"),
        ("rtsps://[::1]:322/a b?key=1", "rtsps://[::1]:322", "rtsps://[::1]:322/a%20b?key=1"),
        ("rtsp://cam/user=admin&password=secret", "rtsp://cam", "rtsp://cam/user=admin&password=secret"),
        ("rtsp://cam/live@2", "rtsp://cam", "rtsp://cam/live@2"),
        ("rtsp://admin@cam/live", "rtsp://cam", "rtsp://admin:@cam/live"),
        ("rtsp://me@corp.example:a@b@cam/live", "rtsp://cam", "rtsp://me%40corp.example:a%40b@cam/live"),
        ("rtsp://admin:12/secret@10.0.0.9/live", "rtsp://10.0.0.9", "rtsp://admin:12%2Fsecret@10.0.0.9/live"),
        ("rtsp://admin:a@b/secret@cam:554/live", "rtsp://cam:554", "rtsp://admin:a%40b%2Fsecret@cam:554/live"),
        ("rtsp://admin:50%de@cam", "rtsp://cam", "rtsp://admin:50%25de@cam"),
    ],
)
def test_a_url_is_taken_apart(source, origin, url):
    address = locate(CameraConfig(source=source))
    assert (address.origin, address.urls) == (origin, (url,))
    assert "secret" not in repr(address)


def test_a_path_may_hold_an_at_sign_when_the_login_is_set_apart():
    address = locate(CameraConfig(source="rtsp://10.0.0.9:554/live?by=a@b.example", user="admin", password="x"))
    assert address.urls == ("rtsp://admin:x@10.0.0.9:554/live?by=a@b.example",)


def test_anything_else_is_a_path_and_need_not_exist_yet():
    assert locate(CameraConfig(source="/films/rtsp 10:30.mp4")) == Path("/films/rtsp 10:30.mp4")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "has no source"),
        ({"source": "http://admin:secret@cam/live"}, "http:// sources are not supported"),
        ({"source": "rtsp://"}, "well-formed"),
        ({"source": "rtsp://admin:secret"}, "well-formed"),
        ({"source": "rtsp://admin:secret@cam:99999/live"}, "well-formed"),
        ({"source": "rtsp://admin:secret@/live"}, "well-formed"),
        ({"source": "/site/rtsp:/admin:secret@cam/live"}, "well-formed"),
        ({"source": "rtsp://cam/secret\r\nRange: 0"}, "control character"),
        ({"source": "rtsp://admin:secret@10.0.0.9/live?by=a@b.example"}, "could belong to its password"),
        ({"source": "rtsp://admin:secret@cam/live?by=a@b.example"}, "could belong to its password"),
        ({"source": "rtsp://admin:secret@cam", "user": "admin"}, "both in the source's URL"),
        ({"source": "rtsp://cam", "password": "secret"}, "no user"),
        ({"source": "rtsp://cam", "user": "admin:secret"}, "holds a colon"),
        ({"source": "rtsp://cam", "user": "admin", "password": "secret" * 21}, "over 127 bytes"),
        ({"source": "yard.mp4", "user": "admin", "password": "secret"}, "takes no user or password"),
    ],
)
def test_what_can_never_work_is_refused_without_being_quoted(settings, cause):
    with pytest.raises(UserError, match=cause) as caught:
        check_source(CameraConfig(**settings))
    assert "secret" not in str(caught.value)


def test_a_url_without_its_scheme_is_not_quoted_as_a_missing_file():
    with pytest.raises(UserError, match="Put rtsp:// before it") as caught:
        probe(CameraConfig(source="/site/admin:secret@10.0.0.9/live"))
    assert "secret" not in str(caught.value)


def test_an_unknown_host_is_named(monkeypatch):
    def unknown(*_):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    with pytest.raises(UserError, match=r"rtsp://camera\.invalid is an unknown host"):
        probe(CameraConfig(source="rtsp://admin:secret@camera.invalid/live"))


def login_sent_to(listener):
    """Asks a client for its login, and hangs up."""
    connection, _ = listener.accept()
    with connection:
        while not (login := re.search(rb"Authorization: Basic (\S+)", request := connection.recv(4096))):
            number = re.search(rb"CSeq: \d+", request)[0]
            connection.sendall(b'RTSP/1.0 401 No\r\n%b\r\nWWW-Authenticate: Basic realm="a"\r\n\r\n' % number)
    return base64.b64decode(login[1]).decode()


@pytest.mark.parametrize("typed", ["a:b#:c", quote("a:b#:c")])
def test_a_colon_in_a_password_is_sent_as_it_is(typed):
    """mediamtx accepts no such password, so this looks at the wire."""
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        listener.settimeout(20)
        pool.submit(probe, CameraConfig(source=f"rtsp://admin:{typed}@127.0.0.1:{listener.getsockname()[1]}/a"))
        assert login_sent_to(listener) == "admin:a:b#:c"
        listener.close()
