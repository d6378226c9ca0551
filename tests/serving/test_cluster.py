"""These pin the undocumented behaviour of Ray that the service leans on. Run them before allowing a newer Ray."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from reid_plugin.cluster.node import node_folder
from reid_plugin.config import HttpConfig, is_loopback
from reid_plugin.errors import UserError
from reid_plugin.serving.listener import check_http, check_tls
from tests.harness import wait_for
from tests.serving import probes
from tests.serving.driver import HEAD

# With its own network, a Ray that misbehaves reaches nobody. With its own process ids, it cannot outlive the test.
ISOLATED = [
    "unshare",
    "-rnpf",
    "--kill-child",
    "--mount-proc",
    "sh",
    "-c",
    'ip link set lo up; "$@"; exec sleep 99 >&-',
    "-",
]


class Driver:
    def __init__(self, process, errors):
        self.process, self.errors = process, errors

    def read(self):
        line = self.process.stdout.readline()
        assert line, self.errors.read_text()
        return json.loads(line)

    def send(self, *request):
        print(json.dumps(request), file=self.process.stdin, flush=True)

    def running(self):
        return [child for child in psutil.Process(self.process.pid).children(recursive=True) if _is_work(child)]

    def main(self):
        return next(child for child in self.running() if child.name().startswith("python"))

    def wait_until(self, condition, timeout_s):
        wait_for(lambda: condition(self.running()), timeout_s, 0.05, lambda: (self.running(), self.errors.read_text()))


def _is_work(process):
    try:
        return process.name() not in ("sh", "sleep") and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture
def driver(tmp_path):
    if not shutil.which("ip") or subprocess.run([*ISOLATED[:4], "true"], capture_output=True).returncode:
        pytest.skip("needs iproute2 and the right to make namespaces")

    @contextmanager
    def start(mode, prefix=(), **environment):
        errors = tmp_path / "errors"
        command = [*ISOLATED, *prefix, "setsid", sys.executable, "-m", "tests.serving.driver", mode]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": Path(__file__).parents[2]}
        with (
            errors.open("w") as file,
            subprocess.Popen(command, env=os.environ | environment, stderr=file, **pipes) as process,
        ):
            try:
                yield Driver(process, errors)
            finally:
                process.kill()

    return start


@pytest.fixture
def short_folder():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Path(folder)


def test_a_local_cluster_is_private_and_quiet_and_survives_ctrl_c_until_told(driver, tmp_path):
    if not shutil.which("strace"):
        pytest.skip("needs strace: apt-get install strace")
    trace = tmp_path / "trace"
    misleading = {"RAY_ADDRESS": "127.0.0.1:1", "RAY_AUTH_MODE": "disabled", "TMPDIR": str(tmp_path)}
    with driver("local", [*probes.STRACE, "-o", trace], **misleading) as service:
        service.read()
        facts = service.read()
        os.killpg(service.main().pid, signal.SIGINT)
        assert service.read()["replica"] == facts["replica"] == {"niceness": os.nice(0), "home": str(Path.home())}
        service.wait_until(lambda running: not running, 10)
    assert {host for host, *_ in facts["listeners"]} == {"127.0.0.1"}
    assert {answer for _, port, _, answer in facts["listeners"] if port != 8000} == {"unauthenticated"}
    assert sum("Replica" in name for _, _, name, _ in facts["listeners"]) == 1
    assert len(facts["processes"]) == 7, "the GCS, the raylet, two agents, the controller, the proxy and the replica"
    assert not facts["token_in_argv"]
    assert not Path(facts["folder"]).parent.exists()
    assert {is_loopback(host) for host, _ in probes.destinations(trace.read_text())} == {True}
    assert service.errors.read_text() == "a replica's warning\n"


def test_sigterm_during_start_up_reaches_the_callers_handler_and_leaves_nothing(driver, short_folder):
    with driver("local", TMPDIR=str(short_folder)) as service:
        service.wait_until(lambda running: len(running) > 1 and list(short_folder.glob("*/ray/session_latest")), 30)
        service.main().terminate()
        service.wait_until(lambda running: not running, 30)
    assert not list(short_folder.iterdir())
    assert service.errors.read_text() == ""


def test_ray_ends_by_itself_when_the_driver_is_killed(driver, short_folder, monkeypatch):
    with driver("local", TMPDIR=str(short_folder)) as service:
        service.read()
        folder = Path(service.read()["folder"]).parent
        monkeypatch.setattr(tempfile, "tempdir", str(short_folder))
        with node_folder():
            assert folder.stat().st_mode & 0o777 == 0o700
        service.main().kill()
        service.wait_until(lambda running: not running, 5)
    with node_folder():
        assert not folder.exists()


@pytest.fixture
def head(driver, short_folder):
    (short_folder / "ray_bootstrap_config.yaml").write_text("{}")
    folders = dict.fromkeys(("HOME", "RAY_TMPDIR"), str(short_folder))
    return lambda **environment: driver("head", RAY_USAGE_STATS_REPORT_URL="none", **folders, **environment)


def test_joining_needs_the_right_address_and_token(head):
    with head(RAY_AUTH_MODE="token", RAY_AUTH_TOKEN="right") as cluster:
        for environment, address, advice in [
            ({"RAY_AUTH_TOKEN": "wrong"}, HEAD, "RAY_AUTH_TOKEN"),
            ({"RAY_AUTH_TOKEN": ""}, HEAD, "RAY_AUTH_TOKEN"),
            ({}, "192.0.2.1:1", "No Ray cluster answers"),
            ({}, "auto", "other HTTP options: 127.0.0.1 port 8000"),
        ]:
            cluster.send(environment, "join", address)
            assert advice in cluster.read()["error"]
        assert "a replica's warning" in cluster.errors.read_text()
        assert "chatter" not in cluster.errors.read_text()


def test_a_cluster_without_authentication_is_refused_off_loopback(head):
    with head(RAY_AUTH_MODE="disabled") as cluster:
        cluster.send({}, "join", HEAD)
        assert "serving.trusted_network" in cluster.read()["error"]
        cluster.send({"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": "unchecked"}, "join", HEAD)
        assert "RAY_AUTH_MODE=disabled" in cluster.read()["error"]


def test_importing_the_module_does_not_import_ray():
    code = "import sys, reid_plugin.cluster.connection, reid_plugin.serving.starting; sys.exit('ray' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"host": "0.0.0.0"}, "needs TLS"),
        ({"host": "192.0.2.1", "behind_tls_proxy": True}, "not an address of this machine"),
        ({"tls_key": "key.pem"}, "needs both"),
        ({"tls_certificate": "absent.pem", "tls_key": __file__}, "absent.pem cannot be read"),
        ({"tls_certificate": __file__, "tls_key": __file__}, "not a certificate and its key"),
    ],
)
def test_unusable_http_settings_name_the_fix(settings, advice):
    with pytest.raises(UserError, match=advice):
        check_http(HttpConfig(**settings))


def test_a_port_is_refused_while_it_is_in_use():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        http = HttpConfig(port=holder.getsockname()[1])
        with pytest.raises(UserError, match="in use"):
            check_http(http)
    check_http(http)


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_a_certificate_needs_its_own_key(tmp_path):
    for name in "ab":
        command = f"openssl req -x509 -newkey ed25519 -nodes -subj /CN={name} -out {name}.pem -keyout {name}.key"
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    check_tls(HttpConfig(host="0.0.0.0", tls_certificate=f"{tmp_path}/a.pem", tls_key=f"{tmp_path}/a.key"))
    with pytest.raises(UserError, match="matching pair"):
        check_tls(HttpConfig(tls_certificate=f"{tmp_path}/a.pem", tls_key=f"{tmp_path}/b.key"))
