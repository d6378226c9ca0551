"""A real Redis on loopback that can be killed, stalled and started again."""

from pathlib import Path

import redis

from tests.harness import Process, free_port

READY = "ready to accept connections"


class RedisServer:
    def __init__(self, folder, appendonly=True, password=None, options=()):
        """`options` go last on its command line. Its files are not compressed, so that they can be searched."""
        self.folder, self.port = Path(folder), free_port()
        self.folder.mkdir(parents=True, exist_ok=True)
        login = f":{password}@" if password else ""
        self.url = f"redis://{login}127.0.0.1:{self.port}"
        self.client = redis.Redis("127.0.0.1", self.port, password=password)
        self._log = self.folder / "redis.log"
        self._options = [
            *("--bind", "127.0.0.1", "--port", str(self.port), "--requirepass", password or ""),
            *("--appendonly", "yes" if appendonly else "no", "--save", "", "--rdbcompression", "no", *options),
        ]

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.client.close()
        self.kill()

    @property
    def pid(self):
        return self._server.popen.pid

    def start(self, *options, until=READY):
        """`options` hold for this start only."""
        self._log.write_text("")
        self._server = Process(["redis-server", *self._options, *options], self._log)
        self.wait_until(until)

    def wait_until(self, line=READY):
        # The log, unlike a ping, proves that the server on the port is this one. Tests will flush it.
        self._server.wait_until(lambda: line in self._log.read_text().lower())

    def kill(self):
        self._server.stop()

    def pause(self):
        self._server.pause()

    def resume(self):
        self._server.resume()
