"""A site's settings. Every one has a default, and a key that is not known is an error."""

import base64
import ipaddress
import os
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, get_args
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, SecretStr, ValidationInfo, field_validator

from reid_plugin.records import MAX_NAME_LENGTH as MAX_NAME_LENGTH
from reid_plugin.records import EventKind
from reid_plugin.section import Section
from reid_plugin.topology import UNKNOWN, Topology

Device = Literal["auto", "cpu", "cuda"]
EmbedderBackend = Literal["intel", "osnet", "dinov2"]
Locator = Literal["pose", "densepose", "detectron2"]
Precision = Literal["auto", "int8", "bf16", "f16", "f32"]

DEFAULT_EMBEDDER_WEIGHTS = "person-reidentification-retail-0287"
DEFAULT_OSNET_WEIGHTS = "osnet_x1_0_msmt17"
EMBEDDER_WEIGHTS_BY_BACKEND = {
    "intel": DEFAULT_EMBEDDER_WEIGHTS,
    "osnet": DEFAULT_OSNET_WEIGHTS,
    "dinov2": "facebook/dinov2-small",
}
INTEL_WEIGHTS_PREFIX = "person-reidentification-retail-"
HEAD_WEIGHTS = {
    "pose": "yolo11n-pose.pt",
    "densepose": "densepose_rcnn_R_50_FPN_s1x.pkl",
    "detectron2": "densepose_rcnn_R_50_FPN_s1x.pkl",
}
MAX_OFFSET_S = 1e8
MAX_UNIX_TIME_S = 1e10
MAX_WEBHOOKS = 32
MIN_KEY_BYTES = 24
MOMENT = re.compile(
    r"(?P<date>\d{4}[-/.]\d\d?[-/.]\d\d?|(19|20)\d{6})"
    r"((T|\s+)(?P<clock>\d\d?:\d\d(:\d\d([.,]\d+)?)?|\d{6}([.,]\d+)?|\d{4})"
    r"\s*((?P<utc>Z|UTC|GMT)|(UTC|GMT)?(?P<offset>[+-]\d\d(:?\d\d)?))?)?",
    re.IGNORECASE,
)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def moment_or_offset(value: object) -> datetime | float | None:
    """A time with its zone, or an offset in seconds. What could be read in two ways is refused."""
    if value is None:
        return None
    text = str(value).strip()
    if moment := MOMENT.fullmatch(text):
        if text.isdigit():
            raise ValueError(f"could be a date or seconds. Write {text[:4]}-{text[4:6]}-{text[6:]} or {text}.0")
        return _moment(moment)
    if re.match(r"\d\d?:\d\d", text):
        raise ValueError("has no date. Write it as 2025-03-31 10:30:00, or give a number of seconds")
    try:
        seconds = float(text)
    except ValueError:
        raise ValueError(
            "is not a time in year-month-day order. Write it as 2025-03-31 22:30:00, with a zone such as +02:00 "
            "unless it is local time, or give a number of seconds"
        ) from None
    if not -MAX_OFFSET_S <= seconds < MAX_UNIX_TIME_S:
        raise ValueError("is out of range. Give an offset or Unix time in seconds, not in milliseconds")
    return datetime.fromtimestamp(seconds, UTC) if seconds > MAX_OFFSET_S else seconds


def _moment(parts: re.Match[str]) -> datetime:
    date = "-".join(number.zfill(2) for number in re.split(r"[-/.]", parts["date"]))
    clock = re.sub(r"^\d:", r"0\g<0>", parts["clock"] or "00:00")
    try:
        moment = datetime.fromisoformat(f"{date}T{clock}{'Z' if parts['utc'] else parts['offset'] or ''}")
        first, second = moment.astimezone(), moment.replace(fold=1).astimezone()
    except OSError, OverflowError, ValueError:
        raise ValueError("is not a real time. Write year, month and day in that order: 2025-03-31 22:30:00") from None
    if first.timestamp() >= MAX_UNIX_TIME_S:
        raise ValueError("is centuries from now. Check the year")
    if first != second:
        raise ValueError(f"falls in a change of the local clocks. Add its zone, such as {first.isoformat()[-6:]}")
    return moment if moment.tzinfo else first


def _is_transformer(settings: dict[str, Any], family: str) -> bool:
    """Whether the weights are a Transformers model: any folder, or a repository that is named after the family."""
    weights = settings.get("weights", "")
    name = weights.rstrip("/").rpartition("/")[2].lower()
    is_folder = "/" in weights and os.path.isdir(weights)  # noqa: PTH112  Path.is_dir raises for unreadable parents.
    return is_folder or (family in name and not name.endswith((".pt", ".pth")))


def _infer_embedder_backend(settings: dict[str, Any]) -> EmbedderBackend:
    weights = settings.get("weights", "")
    if weights.endswith(".xml") or weights.startswith(INTEL_WEIGHTS_PREFIX):
        return "intel"
    return "dinov2" if _is_transformer(settings, "dinov2") else "osnet"


def signing_keys(secret: SecretStr) -> list[bytes]:
    """Those of a Standard Webhooks secret, or of several with spaces between them."""
    words = [word.removeprefix("whsec_").rstrip("=") for word in secret.get_secret_value().split()]
    try:
        keys = [base64.b64decode(word + "=" * (-len(word) % 4), validate=True) for word in words]
    except ValueError:
        keys = []
    if min(map(len, keys), default=0) < MIN_KEY_BYTES:
        fix = 'Make one with: echo "whsec_$(openssl rand -base64 32)"'
        raise ValueError(f"is not at least {MIN_KEY_BYTES} bytes in base64. {fix}")
    return keys


class CameraConfig(Section):
    source: str | None = Field(None, repr=False)
    """An RTSP URL, a video file or a folder of frames. Without it, the entry describes the command line's source."""
    user: str | None = None
    password: SecretStr | None = None
    start: Annotated[datetime | float | None, BeforeValidator(moment_or_offset)] = None
    """When the first frame was taken, or how many seconds after the other cameras' common start."""
    fps: float | None = Field(None, ge=0.001, le=1000)


class DetectorConfig(Section):
    weights: str = "yolov8s.pt"
    size_px: int | None = Field(None, ge=64, le=4096)
    """The longer side of the picture that the detector sees. By default it follows the size of the people."""
    per_second: float = Field(6.25, ge=1, le=1000)
    min_score: float = Field(0.35, gt=0, lt=1)
    precision: Precision = "auto"
    backend: Literal["yolo", "detr"] = Field(
        default_factory=lambda settings: "detr" if _is_transformer(settings, "detr") else "yolo"
    )

    @property
    def coarseness(self) -> float:
        """How much larger than other detectors it needs people. Pose models were trained on large ones only."""
        return 1.4 if "pose" in Path(self.weights).name.lower() else 1.0


class EmbedderConfig(Section):
    """Each of `weights` and `backend` defaults to a value that matches the other."""

    weights: str = DEFAULT_EMBEDDER_WEIGHTS
    precision: Precision = "auto"
    """Ignored by the `intel` backend, which always runs in f32."""
    backend: EmbedderBackend = Field(default_factory=_infer_embedder_backend)

    def model_post_init(self, context: object, /) -> None:
        # Writing to `__dict__` keeps `weights` out of `model_fields_set`, so a bundle can still supply it.
        if "weights" not in self.model_fields_set:
            self.__dict__["weights"] = EMBEDDER_WEIGHTS_BY_BACKEND[self.backend]


class HeadConfig(Section):
    locator: Locator = "pose"
    weights: str = Field(default_factory=lambda settings: HEAD_WEIGHTS[settings["locator"]])
    config_file: str | None = None
    """The model's YAML file, for `detectron2` only."""
    precision: Precision = "auto"


class HttpConfig(Section):
    host: str = "127.0.0.1"
    port: int = Field(8000, ge=1, le=65535)
    tls_certificate: str | None = None
    tls_key: str | None = None
    behind_tls_proxy: bool = False
    """Says that a proxy in front provides TLS, so that plain HTTP may leave loopback."""
    requests_per_second: float = Field(200, gt=0)
    """For each token."""


class StageConfig(Section):
    replicas: int = Field(1, ge=1, le=1000)
    gpus: float = Field(0, ge=0, le=1)
    """The share of a GPU that Ray reserves for each replica."""


class ServingConfig(Section):
    layout: Literal["auto", "fused", "chained"] = "auto"
    owners: int = Field(1, ge=1, le=1000)
    """How many processes share the cameras."""
    associations: int = Field(1, ge=1, le=1000)
    """How many processes decide who is who, each for the cameras of some owners."""
    detector: StageConfig = StageConfig()
    head: StageConfig = StageConfig()
    embedder: StageConfig = StageConfig()
    trusted_network: bool = False
    """Says that no stranger can reach the cluster's ports, so that it may run without Ray's token."""


class WebhookConfig(Section):
    allow_plain_http: bool = False
    """Says that no stranger can listen on the way to the receiver."""
    url: SecretStr
    """Many receivers take a token in it."""
    secret: SecretStr
    events: tuple[EventKind, ...] = get_args(EventKind)

    @field_validator("url")
    @classmethod
    def _is_usable(cls, url: SecretStr, others: ValidationInfo) -> SecretStr:
        try:
            parts = urlsplit(url.get_secret_value())
            is_sound = parts.scheme in ("http", "https") and parts.port != 0 and " " not in parts.netloc
        except ValueError:  # Its message can quote the URL.
            is_sound = False
        if not is_sound or not parts.hostname:
            raise ValueError("is not a web address. Write it as https://HOST/PATH, with any password percent-encoded")
        if parts.scheme == "http" and not is_loopback(parts.hostname) and not others.data.get("allow_plain_http"):
            raise ValueError("would send people's movements unencrypted. Use https, or set allow_plain_http: true")
        return url

    @field_validator("secret")
    @classmethod
    def _is_a_key(cls, secret: SecretStr) -> SecretStr:
        signing_keys(secret)
        return secret


class SiteConfig(Section):
    cameras: dict[str, CameraConfig] = Field(default_factory=dict)
    store: str | None = Field(None, repr=False)
    retention_hours: float | None = Field(None, gt=0)
    """By default what the store was last told, or else 72."""
    device: Device = "auto"
    detector: DetectorConfig = DetectorConfig()
    embedder: EmbedderConfig = EmbedderConfig()
    model: Path | None = None
    """A bundle, which takes the place of the embedder's weights."""
    heads: HeadConfig = HeadConfig()
    """Only the settings that are given count. The others are the bundle's."""
    topology: Topology = UNKNOWN
    """It takes precedence over what was learned."""
    keep_learning: bool = True
    """Whether a running site learns its topology from its store."""
    http: HttpConfig = HttpConfig()
    serving: ServingConfig = ServingConfig()
    webhooks: dict[str, WebhookConfig] = Field(default_factory=dict)

    @property
    def store_url(self) -> str:
        """For a host that has put its own default in the place of a missing store."""
        assert self.store
        return self.store
