"""The callbacks that give an Ultralytics model's results their identities."""

from collections.abc import Iterable
from typing import Any
from weakref import WeakKeyDictionary

from ultralytics.engine.model import Model
from ultralytics.engine.results import Results

from reid_plugin.integrations.people import Classes, are_people, ask
from reid_plugin.integrations.ultralytics.results import IdentifiedResults, boxes_of
from reid_plugin.integrations.ultralytics.sources import Names, Sources
from reid_plugin.plugin.camera import Camera
from reid_plugin.plugin.inputs import KEYPOINTS, InputError
from reid_plugin.plugin.reid import ReID

TASKS = ("detect", "segment", "pose", "obb")
BEFORE, AFTER = "on_predict_batch_start", "on_predict_postprocess_end"

_unnamed: WeakKeyDictionary[ReID, Names] = WeakKeyDictionary()


class Attachment:
    """`ReID.attach` makes one. A model has one at a time."""

    def __init__(
        self, reid: ReID, model: Any, camera: str | Iterable[str] | None, classes: Classes, fps: float | None
    ) -> None:
        if not isinstance(model, Model):
            raise InputError("model", "an Ultralytics model, such as YOLO(...)", type(model).__name__)
        if model.task not in TASKS:
            raise InputError("model", "one that finds boxes", f"the task {model.task}")
        self._reid, self._callbacks = reid, model.callbacks  # Its predictors, past and future, share them.
        self._classes = classes
        self._sources = Sources(model, camera, fps, _unnamed.setdefault(reid, Names()))
        for name in self._sources.names:
            reid.camera(name)
        for callback in self._callbacks[BEFORE]:
            if isinstance(earlier := getattr(callback, "__self__", None), Attachment):
                earlier.detach()
        self._callbacks[BEFORE] = [*self._callbacks[BEFORE], self._go_last]

    def detach(self) -> None:
        """Leave the model as it was."""
        # New lists, as a predictor may be going through the old ones.
        for event in BEFORE, AFTER:
            self._callbacks[event] = [each for each in self._callbacks[event] if not self._is_own(each)]

    def _is_own(self, callback: object) -> bool:
        return getattr(callback, "__self__", None) is self

    def _go_last(self, _: Any) -> None:
        """The tracker adds its callback at the first `track()`. Ours must follow it, and precede `save` and `show`."""
        self._callbacks[AFTER] = [*(each for each in self._callbacks[AFTER] if not self._is_own(each)), self._identify]

    def _identify(self, predictor: Any) -> None:
        if self._reid.is_closed:
            self.detach()
            return
        for slot, (name, time_s) in enumerate(self._sources.of_batch(predictor)):
            predictor.results[slot] = self._identified(self._reid.camera(name), predictor.results[slot], time_s)

    def _identified(self, camera: Camera, result: Results, time_s: float | None) -> IdentifiedResults:
        boxes, keypoints = boxes_of(result), result.keypoints
        corners = boxes.xyxy
        # A tracker's filter can turn a shrinking box inside out.
        is_box = (corners[:, 2:] >= corners[:, :2]).all(axis=1).tolist()
        wanted = _people_among(result.names, self._classes)  # An open vocabulary may change at any time.
        people = [is_real and kind in wanted for is_real, kind in zip(is_box, boxes.cls.tolist(), strict=True)]
        is_coco = keypoints is not None and keypoints.shape[:2] == (len(boxes), KEYPOINTS)
        answers = ask(
            camera,
            result.orig_img,
            people,
            time_s,
            boxes_xyxy=corners,
            track_ids=boxes.id,
            scores=boxes.conf,
            keypoints=keypoints.numpy().data if is_coco else None,
        )
        return IdentifiedResults.of(result, answers)


def _people_among(names: dict[int, str], classes: Classes) -> set[int]:
    is_person = are_people(classes, names.items()) if classes is not None or len(names) > 1 else [True]
    if not any(is_person):
        expected = "one named person" if classes is None else repr(classes)
        found = ", ".join(list(names.values())[:10]) + (", ..." if len(names) > 10 else "")
        raise InputError("the model's classes", expected, found, "Say which are people with classes=.")
    return {number for number, wanted in zip(names, is_person, strict=True) if wanted}
