"""A webhook's receiver on loopback, which checks signatures with the Standard Webhooks reference library."""

import base64
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from standardwebhooks import Webhook, WebhookVerificationError

SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()


class Receiver(ThreadingHTTPServer):
    """It answers with `status` and `headers`, once `flowing` is set."""

    def __init__(self, secret=SECRET, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}/in?token=hunter2"
        self.webhook, self.status, self.headers = Webhook(secret), 204, {}
        self.attempts, self.events = [], []
        self.flowing = threading.Event()
        self.flowing.set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.flowing.set()
        self.shutdown()
        self.server_close()

    @property
    def numbers(self):
        return [event["id"] for event in self.events]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        receiver, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        status = receiver.status
        receiver.attempts.append(SimpleNamespace(path=self.path, headers=self.headers, body=body))
        receiver.flowing.wait()
        try:
            message = receiver.webhook.verify(body, dict(self.headers))
        except WebhookVerificationError:
            status = 401
        if status < 300:
            receiver.events.append(message["data"])
        self.send_response(status)
        for name, value in receiver.headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass
