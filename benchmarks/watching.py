"""What the benchmarks of the live service share: its figures as a client reads them."""

import platform
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
from prometheus_client.parser import text_string_to_metric_families

from reid_plugin.vision.runtime import core_count
from tests.service import Service, name_of


def machine() -> str:
    names = [line for line in Path("/proc/cpuinfo").read_text().splitlines() if line.startswith("model name")]
    return f"{core_count()} cores of {names[0].partition(': ')[2] if names else platform.machine()}"


@dataclass(frozen=True)
class Reading:
    """Counters at one moment or, after a subtraction, over the time between two."""

    counts: Counter[str]
    lags: Counter[float]
    """How many frames were answered within each time, over all cameras."""
    cpu_s: Counter[str]

    @classmethod
    def of(cls, service: Service) -> Reading:
        counts: Counter[str] = Counter()
        lags: Counter[float] = Counter()
        for family in text_string_to_metric_families(service.http.get("/metrics").raise_for_status().text):
            for sample in family.samples:
                if sample.name == "reid_camera_lag_seconds_bucket":
                    lags[float(sample.labels["le"])] += sample.value
                elif sample.name == "reid_stage_latency_seconds_sum":
                    counts[sample.labels["stage"]] += sample.value
                elif sample.name.startswith("reid_camera_") and family.type == "counter":
                    counts[family.name.removeprefix("reid_camera_")] += sample.value
        cpu_s: Counter[str] = Counter(idle=psutil.cpu_times().idle)
        for process in service.processes():
            cpu_s[name_of(process)] += sum(process.cpu_times()[:2])
        return cls(counts, lags, cpu_s)

    def __sub__(self, earlier: Reading) -> Reading:
        return Reading(self.counts - earlier.counts, self.lags - earlier.lags, self.cpu_s - earlier.cpu_s)

    def lag_ms(self, share: float) -> float:
        """The upper edge of the histogram's bucket that holds a quantile."""
        edges = sorted(self.lags)
        within = [self.lags[edge] for edge in edges]
        return 1000 * edges[int(np.searchsorted(within, share * within[-1]))]

    def __str__(self) -> str:
        detections, drops = self.counts["detections"], self.counts["drops"]
        return (
            f"{detections:.0f} detections, {drops:.0f} drops ({100 * drops / (detections + drops):.1f}%), "
            f"{self.counts['crops'] / detections:.2f} crops each; "
            f"lag p50 <= {self.lag_ms(0.5):.0f} ms, p95 <= {self.lag_ms(0.95):.0f} ms"
        )
