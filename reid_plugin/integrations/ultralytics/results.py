"""Ultralytics' results, with who each box is."""

from collections.abc import Sequence
from copy import copy
from typing import Any, Self

import numpy as np
from ultralytics.engine.results import Results
from ultralytics.utils.plotting import colors

from reid_plugin.integrations.people import label
from reid_plugin.plugin.told import Answer


def boxes_of(result: Results) -> Any:
    """Its upright or oriented boxes, in NumPy."""
    return (result.boxes if result.obb is None else result.obb).cpu().numpy()


class IdentifiedResults(Results):  # type: ignore[misc]
    """Results with `identities` and `answers`, one for each box.

    Answers are found by the box and not by its place, as callers filter and sort `boxes` themselves.
    """

    _answers: dict[object, Answer | None]

    @classmethod
    def of(cls, result: Results, answers: Sequence[Answer | None]) -> Self:
        return cls._like(result, dict(zip(_keys(result), answers, strict=True)))

    @property
    def answers(self) -> list[Answer | None]:
        """None for what is not a person."""
        return [self._answers.get(key) for key in _keys(self)]

    @property
    def identities(self) -> list[int | None]:
        """None too for a person who is pending."""
        return [answer.identity if answer else None for answer in self.answers]

    def new(self) -> Self:
        """Indexing, `cpu` and `numpy` start from this."""
        return self._like(super().new(), self._answers)

    def summary(self, *args: Any, **options: Any) -> list[dict[str, Any]]:
        """`to_json`, `to_csv` and `to_df` are made of this."""
        rows = super().summary(*args, **options)
        return [row | {"identity": identity} for row, identity in zip(rows, self.identities, strict=True)]

    def plot(self, *args: Any, **options: Any) -> Any:
        """Ultralytics names and colours a box by its class, so it draws a copy in which each has a class of its own."""
        boxes, shown = boxes_of(self), copy(self)
        rows, shown.names = boxes.data.astype(np.float32), {}
        for place, (row, answer) in enumerate(zip(rows, self.answers, strict=True)):
            number = int(row[-1])
            colour = number if answer is None or answer.identity is None else _colour(answer.identity, number)
            row[-1] = own = place * colors.n + colour % colors.n
            shown.names[own] = f"{self.names[number]} {label(answer)}".rstrip()
        setattr(shown, "boxes" if self.obb is None else "obb", type(boxes)(rows, self.orig_shape))
        return Results.plot(shown, *args, **options)

    @classmethod
    def _like(cls, result: Results, answers: dict[object, Answer | None]) -> Self:
        made = cls.__new__(cls)
        made.__dict__ = vars(result) | {"_answers": answers}
        return made


def _keys(result: Results) -> list[object]:
    if result.boxes is None and result.obb is None:
        return []
    boxes = boxes_of(result)
    keys: list[object] = boxes.id.tolist() if boxes.is_track else [tuple(row) for row in boxes.data.tolist()]
    return keys


def _colour(identity: int, class_number: int) -> int:
    """Any of the palette's but the class's own, which is left to those who are pending."""
    return class_number + 1 + identity % (int(colors.n) - 1)
