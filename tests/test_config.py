import re
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from reid_plugin.config import CameraConfig, DetectorConfig, EmbedderConfig, SiteConfig, WebhookConfig
from reid_plugin.config_file import load_config
from reid_plugin.errors import UserError

SITE = """\
cameras:
  Café: {source: café.mp4, start: -2.5, fps: 12.5}
store: redis://127.0.0.1:6379
device: cpu
detector:
  size_px: 640
  precision: f32
"""


@pytest.fixture
def load(tmp_path):
    def write_and_load(content):
        path = tmp_path / "site.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_config(path)

    return write_and_load


@pytest.fixture
def refusal(load):
    def message(content):
        with pytest.raises(UserError, match=r"site\.yaml") as caught:
            load(content)
        assert caught.value.__context__ is None
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return message


@pytest.fixture
def in_berlin():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize("text", ["", "\n# nothing\n", "---\n", "{}", "cameras:\ndetector:\nstore: null\ndevice: ~"])
def test_an_empty_file_or_value_is_the_default(load, text):
    assert load(text) == SiteConfig()


@pytest.mark.parametrize(
    "content",
    [
        SITE,
        SITE.encode("utf-8-sig"),
        SITE.encode("utf-16"),
        SITE.replace("\n", "\r\n"),
        SITE.replace("device: cpu", "Device: CPU").replace("size_px", "SIZE-PX").replace("f32", "F32"),
        SITE.replace("640", "'640'").replace("12.5", "1.25e1"),
        SITE.replace("640", "0640"),
    ],
    ids=["plain", "bom", "utf-16", "crlf", "case", "numbers", "not-octal"],
)
def test_spellings_of_one_file_give_one_result(load, tmp_path, content):
    assert load(content) == SiteConfig(
        cameras={"Café": CameraConfig(source=str(tmp_path / "café.mp4"), start=-2.5, fps=12.5)},
        store="redis://127.0.0.1:6379",
        device="cpu",
        detector=DetectorConfig(size_px=640, precision="f32"),
    )


def test_camera_names_stay_as_typed(load):
    names = ["1", "01", "1.0", "1.10", "no", "on", "null", "0x1F", "10:30", "2025-03-31", "Front-Door", "Source"]
    assert list(load("cameras:\n" + "".join(f"  {name}: a.mp4\n" for name in names)).cameras) == names


def test_a_camera_may_be_just_its_source_or_nothing(load, tmp_path):
    cameras = load("cameras:\n  lobby: 01\n  yard:").cameras
    assert cameras == {"lobby": CameraConfig(source=str(tmp_path / "01")), "yard": CameraConfig()}


def test_cameras_can_share_settings_through_anchors(load):
    cameras = load("cameras:\n  a: &a {fps: 5, start: 1}\n  b: {start: 2, <<: *a}\n  c: {<<: [{fps: 7}, *a]}").cameras
    assert [(camera.fps, camera.start) for camera in cameras.values()] == [(5, 1), (5, 2), (7, 1)]


def test_variables_are_filled_in_once(load, monkeypatch):
    monkeypatch.setenv("SECRET", "a: ${b} #\\1")
    monkeypatch.setenv("HOURS", "24")
    config = load("store: redis://:${SECRET}$5$${HOURS}@host\nretention_hours: ${HOURS}")
    assert (config.store, config.retention_hours) == ("redis://:a: ${b} #\\1$5${HOURS}@host", 24)


@pytest.mark.parametrize(
    ("typed", "source", "store", "weights"),
    [
        ("a.pt", "HERE/a.pt", "HERE/a.pt", "a.pt"),
        ("./a.pt", "HERE/a.pt", "HERE/a.pt", "HERE/a.pt"),
        ("b/a.pt", "HERE/b/a.pt", "HERE/b/a.pt", "HERE/b/a.pt"),
        ("../a", "HERE/../a", "HERE/../a", "HERE/../a"),
        ("/b/a", "/b/a", "/b/a", "/b/a"),
        ("~/a", "/home/me/a", "/home/me/a", "/home/me/a"),
        ("~a.pt", "HERE/~a.pt", "HERE/~a.pt", "~a.pt"),
        ("facebook/detr", "HERE/facebook/detr", "HERE/facebook/detr", "facebook/detr"),
        ("rtsp://host//a", "rtsp://host//a", "rtsp://host//a", "rtsp://host//a"),
        ("sqlite:///a", "sqlite:///a", "sqlite:///a", "sqlite:///a"),
        ("sqlite://a", "sqlite://a", "HERE/a", "sqlite://a"),
    ],
)
def test_paths_start_from_the_files_folder(tmp_path, monkeypatch, typed, source, store, weights):
    (tmp_path / "site.yaml").write_text(f"cameras:\n  a: {typed}\nstore: {typed}\ndetector:\n  weights: {typed}")
    monkeypatch.setenv("HOME", "/home/me")
    monkeypatch.chdir(tmp_path.parent)
    config = load_config(Path(tmp_path.name, "site.yaml"))
    found = [config.cameras["a"].source, config.store, config.detector.weights]
    assert found == [each.replace("HERE", str(tmp_path)) for each in (source, store, weights)]


@pytest.mark.parametrize(
    ("model", "settings", "backend"),
    [
        (DetectorConfig, {}, "yolo"),
        (DetectorConfig, {"weights": "facebook/detr-resnet-50"}, "detr"),
        (DetectorConfig, {"weights": "rtdetr-l.pt"}, "yolo"),
        (DetectorConfig, {"weights": "mine", "backend": "detr"}, "detr"),
        (EmbedderConfig, {}, "intel"),
        (EmbedderConfig, {"precision": "int8"}, "intel"),
        (EmbedderConfig, {"weights": "person-reidentification-retail-0288"}, "intel"),
        (EmbedderConfig, {"weights": "./own.xml"}, "intel"),
        (EmbedderConfig, {"weights": "osnet_x1_0_msmt17"}, "osnet"),
        (EmbedderConfig, {"weights": "facebook/dinov2-small"}, "dinov2"),
        (EmbedderConfig, {"weights": "/dinov2-trials/osnet.pth.tar"}, "osnet"),
    ],
)
def test_the_backend_follows_the_weights_unless_named(model, settings, backend):
    config = model(**settings)
    assert config.backend == backend
    assert model(**config.model_dump()) == config


@pytest.mark.parametrize(("backend", "expected"), [("osnet", "osnet_x1_0_msmt17"), ("dinov2", "facebook/dinov2-small")])
def test_embedder_weights_default_to_those_of_the_backend(load, backend, expected):
    embedder = load(f"embedder: {{backend: {backend}}}").embedder
    assert (embedder.weights, embedder.model_fields_set) == (expected, {"backend"})


def test_relative_ir_path_is_not_read_as_hub_repository(load, tmp_path):
    assert load("embedder: {weights: models/own.xml}").embedder.weights == str(tmp_path / "models/own.xml")


def test_a_transformers_folder_may_have_any_name(load, tmp_path):
    (tmp_path / "models/mine").mkdir(parents=True)
    config = load("detector: {weights: models/mine}\nembedder: {weights: models/mine/}")
    assert (config.detector.backend, config.embedder.backend) == ("detr", "dinov2")
    assert config.detector.weights == config.embedder.weights == str(tmp_path / "models/mine")
    assert load("embedder: {weights: mine, backend: DINOv2}").embedder.backend == "dinov2"


@pytest.mark.usefixtures("in_berlin")
@pytest.mark.parametrize(
    "typed",
    [
        "2025-07-01T08:30:00Z",
        "2025-07-01t08:30:00z",
        "2025-07-01 08:30:00 UTC",
        "2025-07-01 10:30:00.000 +02:00",
        "2025-07-01T03:30-0500",
        "2025-07-01 10:30 GMT+02",
        "20250701T083000Z",
        "'2025-07-01 10:30:00,0'",
        "2025-07-01 10:30",
        "2025/7/1 8:30Z",
        "1751358600",
        "1.7513586e9",
    ],
)
def test_spellings_of_one_start_time(load, typed):
    assert load(f"cameras:\n  a:\n    start: {typed}").cameras["a"].start == datetime(2025, 7, 1, 8, 30, tzinfo=UTC)


@pytest.mark.usefixtures("in_berlin")
@pytest.mark.parametrize("start", ["2025-01-02", datetime(2025, 1, 2)])
def test_local_time_has_the_offset_of_its_own_season(start):
    assert CameraConfig(start=start).start.isoformat() == "2025-01-02T00:00:00+01:00"


@pytest.mark.parametrize("typed", ["0", "-3", "+2.5", "010", "2025", "1e8", "20250701.0"])
def test_a_small_number_is_an_offset(load, typed):
    assert load(f"cameras:\n  a:\n    start: {typed}").cameras["a"].start == float(typed)


@pytest.mark.usefixtures("in_berlin")
@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("10:30:00", "has no date"),
        ("1:30", "has no date"),
        ("01/02/2025 10:30", "year-month-day"),
        ("01.02.25", "year-month-day"),
        ("2025-07-01 10:30 PM", "year-month-day"),
        ("2025-07-01 10:30 EST", "year-month-day"),
        ("2025-07-01 10.30", "year-month-day"),
        ("yes", "year-month-day"),
        ("2025-02-30 10:30", "not a real time"),
        ("2025-10-26 02:30", "change of the local clocks"),
        ("2025-03-30 02:30", "change of the local clocks"),
        ("20250701", "2025-07-01 or 20250701.0"),
        ("1751358600000", "milliseconds"),
        ("nan", "out of range"),
    ],
)
def test_a_doubtful_start_is_refused(refusal, typed, cause):
    message = refusal(f"cameras:\n  a:\n    start: {typed}")
    assert f"line 3: cameras.a.start is '{typed}', which" in message
    assert cause in message


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("cameras: [a\nstore: b", "line 2, column 6: this is not valid YAML.*starts on line 1"),
        ("cameras:\n\ta: b", "line 2, column 1: .*no tab here. Use spaces"),
        ("```yaml", "this is Markdown"),
        ("device: cpu\n---\ndevice: cuda", "line 2.*second YAML document"),
        ("store: é".encode("latin-1"), "save it again as UTF-8"),
        (b"\0\0\0 ftypisom", "not plain text"),
        ("- a", "the file holds a list"),
        ("device:cpu", "the file holds one value.*space after each colon"),
        ("cameras: [a.mp4]", "cameras holds a list"),
        ("detector: yolov8s.pt", "detector holds one value"),
        ("store: [a]", "store holds a list or mapping. Give one value"),
        ("cameras: {[a]: b}", "cameras has a key that is not a name"),
        ("cameras: {'': b}", "cameras has a key that is not a name"),
        ("device: cpu\nDevice: cuda", "line 2: Device is already on line 1"),
        ("cameras:\n  a: x\n  a: y", r"line 3: cameras\.a is already on line 2"),
        ("cameras:\n  Café: x\n  cafe\u0301: y", "line 3: .* letter case does not count. Remove or rename"),
        ("camera: {}", r"camera is not a setting. Did you mean cameras\?"),
        ("detector:\n  size: 640", r"line 2: detector\.size is not a setting. Did you mean size_px\?"),
        ("weights: a.pt", "Indent it under detector or embedder or heads"),
        ("fps: 5", "Indent it under a camera"),
        ("detector:\n  retention_hours: 1", "Move it to the top level"),
        ("colour:", "Remove it. The settings here are cameras, store"),
        ("device: gpu", "device is 'gpu', which should be 'auto', 'cpu' or 'cuda'"),
        ("retention_hours: 0", "retention_hours is '0', which should be greater than 0"),
        ("retention_hours: inf", "finite"),
        ("retention_hours: yes", "should be a valid number"),
        ("detector:\n  min_score: 0,5", r"detector\.min_score is '0,5'.*decimal point"),
        ("detector: {size_px: 320.5}", "whole number"),
        ("cameras: {a: {fps: 1001}}", r"cameras\.a\.fps is '1001', which should be less than or equal to 1000"),
        ("cameras: {a: ''}", r"cameras\.a is empty"),
        ('store: "C:\\temp\\new.db"', "control character. Put single quotes"),
        ("store: ${REID_NOT_SET}", "store needs the environment variable REID_NOT_SET"),
        ("store: ${A:-b}", "malformed variable"),
        ("store: !!python/name:os.getcwd a", "YAML tag"),
        pytest.param("#" * 1_000_001, "over 1 MB", id="large"),
        pytest.param("cameras: " + "[" * 600, "nested too deeply", id="deep"),
    ],
)
def test_a_mistake_is_named_with_its_fix(refusal, content, expected):
    assert re.search(expected, refusal(content))


@pytest.mark.parametrize("form", ["[{}]", "{{<<: [{}]}}"])
def test_aliases_cannot_blow_a_file_up(refusal, form):
    lines = [f"  a{n}: &a{n} " + form.format(", ".join([f"*a{n - 1}"] * 9)) for n in range(1, 20)]
    assert "aliases" in refusal("\n".join(["cameras:", "  a0: &a0 {source: a-long-name-of-a-video.mp4}", *lines]))


def test_an_alias_cannot_hold_itself(refusal):
    assert "aliases" in refusal("cameras: &a {<<: *a}")


@pytest.mark.parametrize(
    "content",
    [
        "store: 'redis://:hunter2@host",
        "store: redis://:hunter2@host: 1",
        "store: [redis://:hunter2@host]",
        "stor: redis://:hunter2@host",
        "device: redis://:hunter2@host",
        "device: ${SECRET}",
        "redis://:hunter2@host",
        "{store: redis://:a,hunter2@host}",
        "cameras: {a: {password:hunter2}}",
        "cameras: {a: {pasword: hunter2}}",
        "cameras: {a: {start: rtsp://me:hunter2@host}}",
        "cameras: {rtsp://me:hunter2@host: {fps: 0}}",
        "store: *hunter2",
        "store: !hunter2",
        "store: !hunter2!x",
    ],
)
def test_no_message_holds_a_password(refusal, monkeypatch, content):
    monkeypatch.setenv("SECRET", "hunter2")
    assert "hunter2" not in refusal(content)


@pytest.mark.parametrize(("name", "cause"), [("missing.yaml", "No such file"), ("", "Is a directory")])
def test_a_path_that_is_no_file_is_named(tmp_path, name, cause):
    with pytest.raises(UserError, match=re.escape(f"{tmp_path / name} cannot be read: {cause}")):
        load_config(tmp_path / name)


def test_the_docs_list_every_key_and_their_example_loads(load, monkeypatch):
    page = (Path(__file__).parents[1] / "docs/configuration.md").read_text()

    def keys(model, prefix=""):
        for name, field in model.model_fields.items():
            if name == "cameras":
                yield from keys(CameraConfig, "cameras.NAME.")
            elif name == "webhooks":
                yield from keys(WebhookConfig, "webhooks.NAME.")
            elif hasattr(field.annotation, "model_fields"):
                yield from keys(field.annotation, f"{prefix}{name}.")
            else:
                yield prefix + name

    assert set(keys(SiteConfig)) == set(re.findall(r"^\| `([a-z][\w.]+)` \|", page, re.MULTILINE))
    monkeypatch.setenv("REDIS_PASSWORD", "secret")
    assert list(load(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1]).cameras) == ["lobby", "yard", "gate"]


def test_a_password_is_kept_as_typed_and_never_shown(load, monkeypatch):
    monkeypatch.setenv("YARD", " a#b ${c} \n")
    config = load("""cameras:
      lobby: {source: "rtsp://u:hunter2@host/x", password: ' 007 '}
      yard: {password: "${YARD}"}
    """)
    assert [camera.password.get_secret_value() for camera in config.cameras.values()] == [" 007 ", " a#b ${c} "]
    assert not re.search("hunter2|007|a#b", repr(config))


@pytest.mark.parametrize(
    ("content", "advice"),
    [("cameras: {a: {user: x, password: ${A}}}", "needs quotes"), ("cameras: {a: {url: x}}", "Call it source")],
)
def test_the_usual_slips_in_a_camera_get_their_own_advice(refusal, content, advice):
    assert advice in refusal(content)
