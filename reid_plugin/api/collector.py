"""A site's status as Prometheus metrics."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import get_args

from prometheus_client.core import CounterMetricFamily as Counter
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.core import HistogramMetricFamily as Histogram
from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from reid_plugin.site import BUCKETS_S, CameraState, CameraStatus, Durations, SiteStatus, WebhookStatus

Family = type[Counter] | type[Gauge] | type[Histogram]

# Each metric's type, name, attribute of the status, and help.
CAMERA_METRICS: list[tuple[Family, str, str, str]] = [
    (Counter, "frames", "frames", "Frames received."),
    (Counter, "detections", "detections", "Frames that the detector has looked at."),
    (Counter, "drops", "drops", "Frames that the detector should have looked at, but did not."),
    (Counter, "crops", "crops", "Crops embedded."),
    (Counter, "reconnects", "reconnects", "Times that the camera was connected again."),
    (Gauge, "frames_per_second", "frames_per_second", "The recent rate of frames."),
    (Gauge, "detections_per_second", "detections_per_second", "The recent rate of frames looked at."),
    (Gauge, "saving_work", "is_saving_work", "1 while a smaller picture or fewer crops are used to keep up."),
    (Gauge, "overloaded", "is_overloaded", "1 while many frames are dropped all the same."),
    (Histogram, "lag_seconds", "lags", "From a frame to its stored answer."),
]
STAGE_METRICS: list[tuple[Family, str, str, str]] = [
    (Gauge, "queued", "queued", "Work that is waiting."),
    (Counter, "shed", "shed", "Work refused or thrown away because the queue was full."),
    (Counter, "failures", "failures", "Calls that failed."),
    (Histogram, "latency_seconds", "latencies", "How long calls took."),
]
WEBHOOK_METRICS: list[tuple[Family, str, str, str]] = [
    (Counter, "delivered", "delivered", "Events that the receiver has taken."),
    (Counter, "failures", "failures", "Attempts that failed."),
    (Gauge, "backlog", "backlog", "Events of any kind since the last one that is done with."),
]


@dataclass(frozen=True)
class SiteCollector(Collector):
    status: SiteStatus
    webhooks: list[WebhookStatus]
    store_is_up: bool

    def collect(self) -> Iterator[Metric]:
        yield Gauge("reid_store_up", "1 while the store answers.", self.store_is_up)
        yield Gauge("reid_problems", "How many things are wrong with the service itself.", len(self.status.problems))
        yield _states(self.status.cameras)
        for family, name, attribute, text in CAMERA_METRICS:
            metric = family(f"reid_camera_{name}", text, labels=["camera"])
            for camera in self.status.cameras:
                _add(metric, [camera.camera], getattr(camera, attribute))
            yield metric
        for family, name, attribute, text in STAGE_METRICS:
            metric = family(f"reid_stage_{name}", text, labels=["stage", "owner"])
            for stage in self.status.stages:
                _add(metric, [stage.stage, str(stage.owner)], getattr(stage, attribute))
            yield metric
        for family, name, attribute, text in WEBHOOK_METRICS:
            metric = family(f"reid_webhook_{name}", text, labels=["webhook"])
            for webhook in self.webhooks:
                _add(metric, [webhook.name], getattr(webhook, attribute))
            yield metric


def _states(cameras: list[CameraStatus]) -> Gauge:
    metric = Gauge("reid_camera_state", "1 for the state that the camera is in.", labels=["camera", "state"])
    for camera in cameras:
        for state in get_args(CameraState):
            metric.add_metric([camera.camera, state], camera.state == state)
    return metric


def _add(metric: Counter | Gauge | Histogram, labels: list[str], value: Durations | float) -> None:
    if isinstance(value, Durations):
        assert isinstance(metric, Histogram)
        bounds = [*(str(float(bound)) for bound in BUCKETS_S), "+Inf"]
        metric.add_metric(labels, list(zip(bounds, accumulate(value.counts), strict=True)), value.total_s)
    else:
        assert not isinstance(metric, Histogram)
        metric.add_metric(labels, value)
