import sys

import pytest

from reid_plugin.cli import main
from reid_plugin.doctor.packages import check_packages


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts pip's records of some distributions in a folder on the path."""

    def record(**versions):
        for name, version in versions.items():
            (folder := tmp_path / f"{name}-{version}.dist-info").mkdir()
            (folder / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
        monkeypatch.syspath_prepend(tmp_path)

    return record


def test_twins_fail_with_the_command_that_keeps_the_host_s_own(install, capsys):
    install(opencv_python_headless="5.1", opencv_python="4.12", ultralytics_opencv_headless="8.4", ultralytics="8.3")
    assert main(["doctor"]) == 2
    (line,) = capsys.readouterr().out.splitlines()
    assert line.startswith("FAILED packages: This environment has opencv-python beside opencv-python-headless, and ")
    assert line.endswith(
        "pip uninstall -y opencv-python opencv-python-headless ultralytics ultralytics-opencv-headless && "
        "pip install --no-deps opencv-python==4.12 ultralytics==8.3"
    )


def test_twins_in_different_folders_pass(install):
    install(opencv_python="4.12")
    assert "opencv-python 4.12, opencv-python-headless" in check_packages()


def test_an_opencv_that_lacks_its_system_library_is_named(install, write, monkeypatch, capsys):
    write("cv2.py", "raise ImportError('libGL.so.1: cannot open shared object file')")
    install(opencv_python="4.12")
    monkeypatch.delitem(sys.modules, "cv2", raising=False)
    assert main(["doctor"]) == 2
    printed = capsys.readouterr().out
    assert "libGL.so.1" in printed
    assert "pip uninstall -y opencv-python && pip install opencv-python-headless" in printed


def test_the_client_install_checks_its_packages_and_says_what_it_cannot_do(install, monkeypatch, capsys):
    install(reid_plugin="0.1.0+client")
    monkeypatch.setitem(sys.modules, "reid_plugin.doctor.examination", None)
    assert main(["doctor"]) == 0
    assert capsys.readouterr().out.startswith("ok     packages: reid-plugin 0.1.0+client, opencv")
    assert main(["doctor", "--config", "site.yaml"]) == 2
    assert "This is the client install" in capsys.readouterr().err
