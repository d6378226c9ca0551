"""What all adapters share: a tracker's rows may be cars and dogs too, and only its people are asked about."""

import logging
from collections.abc import Collection, Iterable, Sequence
from numbers import Real
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from reid_plugin.plugin.camera import Camera
from reid_plugin.plugin.inputs import InputError
from reid_plugin.plugin.told import Answer
from reid_plugin.records import PERSON_NAMES

log = logging.getLogger(__name__)

COCO_PERSON = 0
ROWS_BEFORE_DOUBT = 200

type Classes = int | str | Collection[int | str] | None
"""The numbers or names of the classes that are people."""

_rows_without_people: WeakKeyDictionary[Camera, int | None] = WeakKeyDictionary()
"""None once a camera has had a person, or a warning."""


def label(answer: Answer | None) -> str:
    """Text for a box: `#7`, `#?` while the person is pending, and nothing for what is not a person."""
    return "" if answer is None else f"#{'?' if answer.identity is None else answer.identity}"


def are_people(classes: Classes, kinds: Iterable[tuple[int | None, str | None]]) -> list[bool]:
    """Takes each row's class number and name. By default the name decides, or else COCO's numbering."""
    if classes is None:
        return [number in (None, COCO_PERSON) if name is None else _key(name) in PERSON_NAMES for number, name in kinds]
    given = classes if isinstance(classes, Iterable) and not isinstance(classes, str) else [classes]
    wanted = {_key(each) for each in given}
    return [number in wanted or (name is not None and _key(name) in wanted) for number, name in kinds]


def ask(
    camera: Camera, image_bgr: object, people: Sequence[bool], time: float | None, **columns: NDArray[Any] | None
) -> list[Answer | None]:
    """Update the camera with the rows that are `people`, and give None for the others.

    `columns` are the arguments of `update` that have a row for each box.
    """
    if not isinstance(camera, Camera):
        raise InputError("camera", "a Camera", type(camera).__name__, 'Get one with reid.camera("NAME").')
    rows = np.flatnonzero(people)
    kept = {name: column[rows] for name, column in columns.items() if column is not None}
    answers = iter(camera.update(image_bgr, time=time, **kept))
    _doubt(camera, people)
    return [next(answers) if is_person else None for is_person in people]


def _key(kind: object) -> object:
    if isinstance(kind, str):
        return int(kind) if kind.strip().isdecimal() else kind.strip().casefold()
    if not isinstance(kind, Real):
        raise InputError("classes", "numbers or names", type(kind).__name__)
    return kind


def _doubt(camera: Camera, people: Sequence[bool]) -> None:
    """Detectors that count their classes from 1 would otherwise get no answers, and no reason."""
    if (count := _rows_without_people.get(camera, 0)) is None:
        return
    count += len(people)
    _rows_without_people[camera] = None if any(people) or count >= ROWS_BEFORE_DOUBT else count
    if count >= ROWS_BEFORE_DOUBT and not any(people):
        log.warning(
            "Camera %s: none of its first %d boxes was of a class of people. If some showed people, give the number "
            "or name of their class as classes=.",
            *(camera.name, count),
        )
