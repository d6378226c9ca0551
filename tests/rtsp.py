"""Real RTSP cameras on loopback: mediamtx as the server, and ffmpeg to publish files to it."""

import base64
import hashlib
import json
import shutil
from pathlib import Path

from tests.harness import Process, free_port


def missing_programs():
    """The names of those that are needed here but are not on the PATH."""
    return [name for name in ("mediamtx", "ffmpeg") if not shutil.which(name)]


class RtspServer:
    """Anybody may publish. With a `user`, readers must log in. With `tls`, a certificate and its key, it is rtsps."""

    def __init__(self, folder, user=None, password=None, tls=None):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.port = self._tls_port = free_port()
        while self._tls_port == self.port:
            self._tls_port = free_port()
        self.user, self.password = user, password
        self._tls = tls
        self._log = self.folder / f"mediamtx-{self.port}.log"
        self._server = None
        self._publishers = []

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def url(self, path):
        """For readers, without the login."""
        return f"rtsps://127.0.0.1:{self._tls_port}/{path}" if self._tls else f"rtsp://127.0.0.1:{self.port}/{path}"

    def start(self):
        """Starts the server, on the same port each time, with `user` and `password` as they now stand."""
        settings = self._log.with_suffix(".yml")
        settings.write_text(json.dumps(self._settings()))
        self._log.write_text("")
        self._server = Process(["mediamtx", settings.name], self._log)
        self._await(self._server, "[RTSPS] listener opened" if self._tls else "[RTSP] listener opened")

    def publish(self, path, video, loop=True, start_s=0, wait=True):
        """Sends a file in real time, as it is. Returns once it can be read, with something that has `stop()`."""
        announcement = f"is publishing to path '{path}'"
        earlier = self._log.read_text().count(announcement)
        source = ["-re", *["-stream_loop", "-1"] * loop, *["-ss", str(start_s)] * bool(start_s)]
        source += ["-i", f"file:{Path(video).absolute()}"]
        target = ["-c", "copy", "-f", "rtsp", "-rtsp_transport", "tcp", f"rtsp://127.0.0.1:{self.port}/{path}"]
        publisher = Process(["ffmpeg", "-v", "error", *source, *target], self.folder / f"ffmpeg-{self.port}.log")
        self._publishers.append(publisher)
        if wait:
            self._await(publisher, announcement, earlier + 1)
        return publisher

    def kill(self):
        """Kills the server, and its publishers with it. After `start`, publish again."""
        for process in (self._server, *self._publishers):
            process.stop()
        self._publishers.clear()

    def pause(self):
        """Stalls the server, with its connections open. After 10 s it drops its publishers when it resumes."""
        self._server.pause()

    def resume(self):
        self._server.resume()

    def _await(self, process, line, count=1):
        process.wait_until(lambda: self._log.read_text().count(line) >= count)

    def _settings(self):
        reader = {"user": _hashed(self.user), "pass": _hashed(self.password or "")} if self.user else {"user": "any"}
        settings = dict.fromkeys(("rtmp", "hls", "webrtc", "srt", "api", "metrics", "pprof", "playback"), False) | {
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                reader | {"permissions": [{"action": "read"}]},
            ],
            "paths": {"all_others": {}},
        }
        if self._tls:
            certificate, key = map(str, self._tls)
            settings |= {"rtspEncryption": "optional", "rtspsAddress": f"127.0.0.1:{self._tls_port}"}
            settings |= {"rtspServerCert": certificate, "rtspServerKey": key}
        return settings


def _hashed(text):
    """mediamtx allows few characters in a login that is not hashed."""
    return "sha256:" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
