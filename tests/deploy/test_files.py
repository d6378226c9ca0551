"""What can be checked of the deployment files without Docker or Kubernetes."""

import os
import runpy
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml

from reid_plugin.config_file import load_config
from reid_plugin.serving.listener import check_tls

ROOT = Path(__file__).parents[2]
COMPOSE = ROOT / "deploy/compose/compose.yaml"
SECRETS = {"REID_TOKEN": "token", "REDIS_PASSWORD": "0123abcd", "LOBBY_PASSWORD": "p#ss"}


def read(name):
    return yaml.safe_load((ROOT / name).read_text())


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


def test_the_example_sites_load(tmp_path, monkeypatch):
    for name, value in SECRETS.items():
        monkeypatch.setenv(name, value)
    (tmp_path / "site.yaml").write_text(read("deploy/kuberay/site.yaml")["data"]["site.yaml"])
    for path in (ROOT / "deploy/site.yaml", ROOT / "deploy/compose/site/site.yaml", tmp_path / "site.yaml"):
        check_tls(load_config(path).http)


def test_the_serve_configs_fit_rays_schema_and_name_the_builder():
    import ray
    from ray.serve.schema import ServeDeploySchema

    from reid_plugin.serving.graph import APPLICATION

    build = runpy.run_path(ROOT / "serve/app.py")["build"]
    service = read("deploy/kuberay/rayservice.yaml")["spec"]
    for config in (read("serve/config.yaml"), yaml.safe_load(service["serveConfigV2"])):
        (application,) = ServeDeploySchema.model_validate(config).applications
        assert (application.name, application.import_path) == (APPLICATION, f"{build.__module__}:{build.__name__}")
    assert read("serve/config.yaml")["http_options"]["host"] == "127.0.0.1"
    assert ray.__version__.startswith(service["rayClusterConfig"]["rayVersion"].rpartition(".")[0])


def test_kubernetes_pods_have_a_ray_token_and_a_network_policy():
    cluster = read("deploy/kuberay/rayservice.yaml")["spec"]["rayClusterConfig"]
    selected = read("deploy/kuberay/network-policy.yaml")["spec"]["podSelector"]["matchLabels"]
    assert cluster["authOptions"] == {"mode": "token"}
    for group in (cluster["headGroupSpec"], *cluster["workerGroupSpecs"]):
        assert selected.items() <= group["template"]["metadata"]["labels"].items()


def test_the_image_has_the_environment_of_a_node():
    image = (ROOT / "deploy/Dockerfile").read_text().split()
    lines = (ROOT / "serve/node.env").read_text().splitlines()
    assert [line for line in lines if not line.startswith("#") and line not in image] == ["RAY_AUTH_MODE=token"]


def test_compose_publishes_only_the_api_and_only_on_loopback():
    services = read(COMPOSE)["services"].values()
    assert [port for service in services for port in service.get("ports", [])] == ["127.0.0.1:8000:8000"]


@needs("docker-compose")
def test_compose_fits_its_schema_and_needs_its_secrets(tmp_path):
    shutil.copy(COMPOSE, tmp_path)
    for secrets, is_valid in ((SECRETS, True), ({}, False)):
        (tmp_path / ".env").write_text("".join(f"{name}='{value}'\n" for name, value in secrets.items()))
        command = [shutil.which("docker-compose"), "config", "--quiet"]
        result = subprocess.run(command, cwd=tmp_path, env={}, capture_output=True, text=True)
        assert (result.returncode == 0) == is_valid, result.stderr


@needs("redis-server")
def test_the_redis_of_compose_is_append_only_and_needs_its_password(tmp_path):
    import redis

    *shell, script = read(COMPOSE)["services"]["redis"]["command"]
    path = str(tmp_path / "socket")
    script = script.replace("$$", "$").replace("END\n", "END\nport 0\nunixsocket socket\n", 1)
    with subprocess.Popen([*shell, script], cwd=tmp_path, env=os.environ | {"REDISCLI_AUTH": "secret"}) as server:
        try:
            while not Path(path).exists() and server.poll() is None:
                time.sleep(0.01)
            with redis.Redis(unix_socket_path=path, password="secret") as client:
                assert client.config_get("appendonly") == {"appendonly": "yes"}
                assert client.config_get("requirepass") == {"requirepass": "secret"}
        finally:
            server.kill()


@needs("systemd-analyze")
def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / "reid-plugin.service"
    text = (ROOT / "deploy/systemd" / unit.name).read_text()
    unit.write_text(text.replace("/opt/reid/bin/reid-plugin", f"{sys.executable} -m reid_plugin"))
    result = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert result.returncode == 0
    assert unit.name not in result.stderr
