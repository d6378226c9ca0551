"""Real networks are converted into the default cache, once for all tests. Tests of the cache use one of their own."""

import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def weights(shared):
    """Gives what a config should say for a Hugging Face repository or a file in ../shared/models."""
    return lambda name: name if "/" in name else str(shared(f"models/{name}"))


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("REID_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("REID_MODELS", raising=False)
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def python():
    """Runs a script in a new process, and gives all that it printed."""

    def run(script, *arguments, timeout_s=240):
        command = [sys.executable, "-c", script, *map(str, arguments)]
        done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=timeout_s)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    return run
