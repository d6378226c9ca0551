"""A site behind a service's HTTP API."""

import base64
import json
import math
import time
from collections.abc import Iterator, Mapping, Sequence
from itertools import batched
from typing import Any
from urllib.parse import quote, urlencode

import cv2
import numpy as np

from reid_plugin.errors import UserError
from reid_plugin.plugin.http import CONNECT_S, Http
from reid_plugin.plugin.link import Progress
from reid_plugin.records import Event, Image, TrackKey, track_id, track_key
from reid_plugin.site import MAX_COORDINATE_PX, MAX_LOOKUPS, Person, Push

JPEG_OPTIONS = [cv2.IMWRITE_JPEG_QUALITY, 95, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
"""Colours at full resolution, as a small crop has few pixels of each."""
MAX_CROP_PIXELS = 512 * 256
"""Four times what an embedder sees of a body, which leaves enough for the head."""
MAX_FRAME_PIXELS = 1_000_000
"""Even as noise, they fit the limit of a request."""
PUBLICATION_DELAY_S = 5.0
"""A service publishes an assignment within this time, even if its camera sends no more frames."""
NEEDS = {"ingest": "push frames. Give REID_INGEST_TOKEN", "read": "read events or search. Give REID_READ_TOKEN"}


class RemoteLink:
    """Implements `Link`."""

    def __init__(self, url: str, token: str | None) -> None:
        self.http = Http(url, token)
        self._scope: str | None = None
        self._assignments: dict[str, set[tuple[TrackKey, int | None]]] = {}
        """Each camera's latest answers."""
        self._assigned_s = -math.inf
        """When an answer last changed, on the monotonic clock."""

    def greet(self) -> None:
        """Find a wrong URL or token before the first frame."""
        self._scope = self.http.ask("/v1/token", timeout_s=CONNECT_S).get("scope")

    def require(self, scope: str) -> None:
        if self._scope not in (None, scope, "admin"):
            raise UserError(f"The {self._scope} token cannot {NEEDS[scope]}, or REID_TOKEN, which can do everything.")

    def progress(self) -> Progress:
        reply = self.http.ask("/v1/progress")
        return Progress(reply["end"], reply["last_event"])

    def publish_events(self, timeout_s: float) -> bool:
        """A service has other callers too, so this only waits until the latest assignment has settled."""
        remaining_s = self._assigned_s + PUBLICATION_DELAY_S - time.monotonic()
        time.sleep(max(min(remaining_s, timeout_s), 0))
        return remaining_s <= timeout_s

    def push(self, camera: str, push: Push) -> list[Person | None]:
        items = self._post(f"/v1/cameras/{quote(camera, safe='')}/crops", _frame(push))["items"]
        assignments = {(key, item["identity"]) for item in items if (key := _key(item))}
        if assignments - self._assignments.get(camera, set()):
            self._assigned_s = time.monotonic()
        self._assignments[camera] = assignments
        return [
            Person(key, tuple(box_xyxy), item["identity"], item["status"], item["confidence"])
            if (key := _key(item))
            else None
            for item, box_xyxy in zip(items, push.detections.boxes_xyxy.tolist(), strict=True)
        ]

    def identities(self, keys: Sequence[TrackKey]) -> list[int | None]:
        found = []
        for page in batched(keys, MAX_LOOKUPS, strict=False):
            tracks = [{"camera": key.camera, "track": track_id(key)} for key in page]
            found += [item["identity"] for item in self._post("/v1/answers", {"tracks": tracks})["items"]]
        return found

    def events(self, after: int) -> Iterator[tuple[int, Event | None]]:
        is_first = True
        for line in self.http.lines(f"/v1/events?after={after}"):
            if line.startswith(b"id:") and is_first:  # With after=0, it tells where the kept events begin.
                is_first = False
                yield int(line[3:]), None
            if line.startswith(b"data:") and "id" in (data := json.loads(line[5:])):
                if data["kind"] == "gap":
                    yield data["id"], None
                else:
                    yield data["id"], Event(data["kind"], data["time"], data["identity"], _key(data), data["previous"])

    def search(self, photo: bytes, question: Mapping[str, object]) -> dict[str, Any]:
        return self.http.ask(f"/v1/search?{urlencode(question, doseq=True)}", photo)

    def close(self) -> None:
        self.http.close()

    def _post(self, path: str, body: object) -> dict[str, Any]:
        return self.http.ask(path, json.dumps(body).encode())


def jpeg(image_bgr: Image) -> bytes:
    return cv2.imencode(".jpg", image_bgr, JPEG_OPTIONS)[1].tobytes()


def _key(item: dict[str, Any]) -> TrackKey | None:
    return track_key(item["camera"], item["track"]) if item["track"] else None


def _frame(push: Push) -> dict[str, object]:
    max_pixels = min(MAX_CROP_PIXELS, MAX_FRAME_PIXELS // max(sum(crop is not None for crop in push.crops_bgr), 1))
    found = push.detections
    people = [
        {"box": box_xyxy, "score": score, "track": number, "image": None if crop is None else _text(crop, max_pixels)}
        for box_xyxy, score, number, crop in zip(
            found.boxes_xyxy.tolist(), found.scores.tolist(), push.numbers, push.crops_bgr, strict=True
        )
    ]
    frame = {"time": push.time_s, "width": push.width_px, "run": push.run, "people": people}
    if push.heads_xyxy is not None:
        frame["heads"] = [box.tolist() if (np.abs(box) < MAX_COORDINATE_PX).all() else None for box in push.heads_xyxy]
    return frame


def _text(crop_bgr: Image, max_pixels: int) -> str:
    height, width = crop_bgr.shape[:2]
    scale = min(math.sqrt(max_pixels / (height * width)), 1)
    small = cv2.resize(crop_bgr, (math.ceil(width * scale), math.ceil(height * scale)), interpolation=cv2.INTER_AREA)
    return base64.b64encode(jpeg(np.asarray(small, np.uint8))).decode()
