"""Detects figures that never move and whose pixels never change, such as posters and mannequins.

Evidence belongs to a location, not to a tracklet, so it outlasts tracklet cuts. The required duration depends on how
the figure appeared: it doubles with each change of its pixels, and is infinite for a figure that walked in.
"""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from reid_plugin.boxes import area, intersection, iou
from reid_plugin.records import Floats, Image
from reid_plugin.tracking.single_camera.template import Patch, Template, TemplateParams

MAX_RETRACTABLE_COUNT = 64
"""How many of a camera's ended tracklets the association still holds."""


@dataclass(frozen=True)
class StaticFigureParams:
    """Thresholds of `StaticFigureDetector`."""

    min_static_s: float = 7.0
    """Seconds of unchanged pixels. Callers may repeat one crop for 6 s, and a clip of 10 s must suffice."""
    max_required_s: float = 112.0
    """Seconds up to which changes double the required duration. Chosen: four doublings."""
    min_match_count: int = 4
    """Matching crops that a static figure needs. A site receives at least 6 of a clear view in `min_static_s`."""
    max_change: float = 0.09
    """Share of the contrast, see `Template.measure_change`. It admits a poster under heavy noise and
    compression. The stillest real person of mot17-04 is still a person at 0.18, and static at 0.21."""
    max_static_change: float = 0.2
    """The same once a figure is static, for hysteresis. Chosen: about twice `max_change`."""
    min_iou: float = 0.5
    """IoU from which two boxes are at one location. It is the usual threshold of detection benchmarks."""
    max_merged_coverage: float = 0.8
    """Share of a box under which a figure inside it has merged with a moving person. Chosen: beyond detector jitter."""
    max_candidate_count: int = 3
    """Figures that one crop is compared with. It bounds the cost in a crowd."""
    min_travel_heights: float = 0.25
    """Box heights by which a tracklet must move to be a person. Chosen: one short step."""
    check_interval_s: float = 0.45
    """Seconds between comparisons where every frame is available. Chosen: every third tracker update."""
    max_handover_s: float = 1.5
    """Seconds within which a new tracklet inherits from one that ended at its location. It is the linker's longest
    step."""
    max_occlusion_s: float = 2.0
    """Seconds up to which a tracklet that turns into a static figure was that figure all along, with something
    passing in front. An older one was a person. Chosen: a person crosses a poster in about 1 s."""
    max_absence_s: float = 2.0
    """Seconds with no box at its location after which an unconfirmed figure is gone. Chosen: detector flicker."""
    max_unmatched_s: float = 10.0
    """Seconds without a match after which an unconfirmed figure is dropped. Chosen: over two sampling intervals."""
    retention_s: float = 86_400.0
    """Seconds without a match after which a confirmed figure is dropped. Chosen: a night without light."""
    max_figure_count: int = 512
    """Figures per camera, of up to 5 kB each. Chosen: over twice the people that a pushed frame may hold."""
    template: TemplateParams = field(default_factory=TemplateParams)


@dataclass(frozen=True)
class StaticFlags:
    """What one frame changes, by tracklet number."""

    static_numbers: set[int] = field(default_factory=set)
    """Tracklets, open or ended, that have now proved to show a static figure."""
    crop_requests: set[int] = field(default_factory=set)
    """Tracklets whose crop in this frame is decisive. A site that receives only sampled crops needs it."""
    cuts: set[int] = field(default_factory=set)
    """Tracklets to end before the next frame, as they have passed between a person and a static figure."""
    retractable_numbers: set[int] = field(default_factory=set)
    """Ended tracklets that may yet prove to show a static figure."""


@dataclass(eq=False)
class _Figure:
    """The pixels that were seen at one location."""

    template: Template
    box_xyxy: Floats
    required_s: float
    """For how long its pixels must stay unchanged."""
    unchanged_since_s: float
    matched_s: float
    covered_s: float
    """When a box last overlapped it."""
    match_count: int = 1
    is_static: bool = False
    ended_numbers: deque[int] = field(default_factory=lambda: deque(maxlen=MAX_RETRACTABLE_COUNT))
    """The tracklets to retract when it becomes static."""


@dataclass(eq=False)
class _TrackletState:
    """What is known of one open tracklet."""

    number: int
    first_box_xyxy: list[float]
    box_xyxy: Floats
    start_s: float
    seen_s: float
    required_s: float
    """What a figure that it creates gets."""
    checked_s: float = -math.inf
    match_balance: int = 0
    """The crops that matched or created `figure`, minus the other crops."""
    has_moved: bool = False
    has_shown_other: bool = False
    """Whether it showed something else for over `max_occlusion_s` before it matched `figure`."""
    is_static: bool = False
    figure: _Figure | None = None
    """The one that its last conclusive crop matched."""


class StaticFigureDetector:
    """Holds one camera's figures. The same frames always give the same flags."""

    def __init__(self, params: StaticFigureParams | None = None) -> None:
        self._params = params or StaticFigureParams()
        self._figures: list[_Figure] = []
        self._states: dict[int, _TrackletState] = {}
        self._ended_states: list[_TrackletState] = []

    def update(
        self,
        time_s: float,
        boxes_xyxy: Floats,
        crops_bgr: Sequence[Image | None],
        rows: Mapping[int, int],
        ended: Sequence[int],
        frame_bgr: Image | None = None,
    ) -> StaticFlags:
        """Take the next frame, and return the flags that it changes.

        Args:
            time_s: The frame's time.
            boxes_xyxy: (n, 4) boxes of everybody in the frame.
            crops_bgr: The pixels of each box, or None where they are unknown.
            rows: The row of `boxes_xyxy` for each tracklet number in the frame.
            ended: The numbers of the tracklets that ended before this frame.
            frame_bgr: The whole frame, if known. It tells a missed detection from a figure that has gone.
        """
        flags = StaticFlags()
        self._end_tracklets(time_s, ended, flags)
        self._expire_figures(time_s, boxes_xyxy, frame_bgr)
        figures = self._figures.copy()
        is_near = iou(boxes_xyxy, _stack_boxes(figures)) >= self._params.min_iou
        interval_s = 0.0 if frame_bgr is None else self._params.check_interval_s
        for number, row in rows.items():
            state = self._follow_tracklet(number, time_s, boxes_xyxy[row])
            crop_bgr = crops_bgr[row]
            if crop_bgr is not None and time_s - state.checked_s >= interval_s:
                nearby = [figures[index] for index in np.flatnonzero(is_near[row])]
                others_xyxy = np.delete(boxes_xyxy, row, axis=0)
                self._check_pixels(state, Patch(crop_bgr, boxes_xyxy[row]), nearby, others_xyxy, flags)
            figure = state.figure
            if figure is not None and figure.is_static:
                flags.static_numbers.update(figure.ended_numbers)
                figure.ended_numbers.clear()
                if not state.is_static and _shows_only_figure(state):
                    state.is_static = True
                    flags.static_numbers.add(number)
                    flags.crop_requests.add(number)
                elif not state.is_static:
                    flags.cuts.add(number)
        for figure in self._figures:
            if math.isfinite(figure.required_s):
                flags.retractable_numbers.update(figure.ended_numbers)
        return flags

    def _end_tracklets(self, time_s: float, numbers: Sequence[int], flags: StaticFlags) -> None:
        for number in numbers:
            state = self._states.pop(number)
            self._ended_states.append(state)
            if state.figure is None or state.is_static or not _shows_only_figure(state):
                continue
            if state.figure.is_static:
                flags.static_numbers.add(number)
            else:
                state.figure.ended_numbers.append(number)
        max_handover_s = self._params.max_handover_s
        self._ended_states = [state for state in self._ended_states if time_s - state.seen_s <= max_handover_s]

    def _follow_tracklet(self, number: int, time_s: float, box_xyxy: Floats) -> _TrackletState:
        """Return a tracklet's state, moved to its box in this frame."""
        if number not in self._states:
            self._states[number] = _TrackletState(
                number, box_xyxy.tolist(), box_xyxy, time_s, time_s, self._inherit_required_s(box_xyxy)
            )
        state = self._states[number]
        state.box_xyxy, state.seen_s = box_xyxy, time_s
        if _measure_travel_heights(state.first_box_xyxy, box_xyxy.tolist()) >= self._params.min_travel_heights:
            state.has_moved = True
            state.required_s = math.inf
        return state

    def _inherit_required_s(self, box_xyxy: Floats) -> float:
        """Return the `required_s` of the tracklet that has just ended at a box, or else the minimum."""
        overlaps = iou(box_xyxy[None], _stack_boxes(self._ended_states))[0]
        if overlaps.max(initial=0) < self._params.min_iou:
            return self._params.min_static_s
        return self._ended_states[int(overlaps.argmax())].required_s

    def _check_pixels(
        self, state: _TrackletState, patch: Patch, nearby: Sequence[_Figure], others_xyxy: Floats, flags: StaticFlags
    ) -> None:
        """Match a tracklet's crop to one of the `nearby` figures, or start a new figure from it."""
        state.checked_s = state.seen_s
        occluders_xyxy = others_xyxy[intersection(patch.box_xyxy[None], others_xyxy)[0] > 0]
        previous = state.figure
        has_left = state.has_moved and previous not in nearby
        is_unchanged = previous is not None and not has_left and self._match_figure(previous, patch, occluders_xyxy)
        # A figure with more evidence takes precedence, so that a poster's tracklet returns to it after an occlusion.
        min_rank = _get_rank(previous) if previous is not None and is_unchanged else (False, 0)
        candidates = [figure for figure in nearby if figure is not previous and _get_rank(figure) > min_rank]
        candidates = sorted(candidates, key=_get_rank, reverse=True)[: self._params.max_candidate_count]
        matches = (figure for figure in candidates if self._match_figure(figure, patch, occluders_xyxy))
        figure = next(matches, previous if is_unchanged else None)
        if previous is not None and is_unchanged is False:
            self._record_change(state, previous, flags)
        if figure is not None:
            if not is_unchanged and state.seen_s - state.start_s > self._params.max_occlusion_s:
                state.has_shown_other = True
            state.figure = figure
            state.match_balance += 1
            state.required_s = state.required_s if state.has_moved else figure.required_s
            if self._record_match(figure, state.seen_s):
                self._merge_duplicates(figure, patch, nearby)
        elif is_unchanged is None:
            state.match_balance -= 1
        elif state.is_static:
            # Whatever hides a static figure has moved there. The next tracklet inherits this.
            state.required_s = self._params.max_required_s
            flags.cuts.add(state.number)
        else:
            state.figure = self._create_figure(patch, state.seen_s, state.required_s)
            state.match_balance = 1

    def _record_change(self, state: _TrackletState, figure: _Figure, flags: StaticFlags) -> None:
        """Discard the evidence for an unconfirmed figure whose pixels have changed."""
        state.required_s = max(state.required_s, min(2 * state.required_s, self._params.max_required_s))
        if figure.match_count >= self._params.min_match_count:
            flags.crop_requests.add(state.number)
        if not figure.is_static and figure in self._figures:
            self._figures.remove(figure)

    def _match_figure(self, figure: _Figure, patch: Patch, occluders_xyxy: Floats) -> bool | None:
        """Return whether a patch shows a figure unchanged, or None if too little of the figure is visible."""
        max_change = self._params.max_static_change if figure.is_static else self._params.max_change
        change = figure.template.measure_change(patch)
        if change is not None and change <= max_change:
            if figure.is_static:
                figure.template.adapt_to(patch)
            return True
        if not figure.is_static and _is_merged_box(patch.box_xyxy, figure.box_xyxy, self._params.max_merged_coverage):
            return None
        if len(occluders_xyxy):
            change = figure.template.measure_change(patch, occluders_xyxy)
        return None if change is None else change <= max_change

    def _record_match(self, figure: _Figure, time_s: float) -> bool:
        """Add a match to a figure's evidence, and return whether that makes it static."""
        figure.matched_s = time_s
        figure.match_count += 1
        has_enough_matches = figure.match_count >= self._params.min_match_count
        if figure.is_static or not has_enough_matches or time_s - figure.unchanged_since_s < figure.required_s:
            return False
        figure.is_static = True
        return True

    def _merge_duplicates(self, figure: _Figure, patch: Patch, nearby: Sequence[_Figure]) -> None:
        """Make static the other figures that a static figure's patch matches, and take over their ended tracklets."""
        for other in nearby:
            if other is not figure and self._match_figure(other, patch, np.empty((0, 4))):
                other.is_static = True
                figure.ended_numbers.extend(other.ended_numbers)
                other.ended_numbers.clear()

    def _create_figure(self, patch: Patch, time_s: float, required_s: float) -> _Figure | None:
        template = Template(patch, self._params.template)
        if not template.has_contrast():
            return None
        if len(self._figures) >= self._params.max_figure_count:
            self._figures.remove(min(self._figures, key=lambda figure: (figure.is_static, figure.matched_s)))
        self._figures.append(_Figure(template, patch.box_xyxy.copy(), required_s, time_s, time_s, time_s))
        return self._figures[-1]

    def _expire_figures(self, time_s: float, boxes_xyxy: Floats, frame_bgr: Image | None) -> None:
        is_covered = intersection(_stack_boxes(self._figures), boxes_xyxy).any(axis=1)
        retained = []
        for figure, has_box in zip(self._figures, is_covered.tolist(), strict=True):
            if self._is_retained(figure, time_s, frame_bgr):
                retained.append(figure)
            if has_box:
                figure.covered_s = time_s
        self._figures = retained

    def _is_retained(self, figure: _Figure, time_s: float, frame_bgr: Image | None) -> bool:
        """Return whether a figure may still be there. One that the frame shows unchanged counts as covered."""
        params = self._params
        if figure.is_static:
            return time_s - figure.matched_s <= params.retention_s
        # A person who has stopped moving is remembered too, so that an occlusion does not make them a static figure.
        if math.isinf(figure.required_s) and figure.match_count >= params.min_match_count:
            return time_s - figure.matched_s <= params.max_required_s
        if time_s - figure.matched_s > params.max_unmatched_s:
            return False
        if time_s - figure.covered_s <= params.max_absence_s:
            return True
        if frame_bgr is None:
            return False
        figure.covered_s = time_s
        patch = Patch(frame_bgr, np.array([0, 0, frame_bgr.shape[1], frame_bgr.shape[0]], np.float32))
        change = figure.template.measure_change(patch)
        return change is not None and change <= params.max_change


def _get_rank(figure: _Figure) -> tuple[bool, int]:
    return figure.is_static, figure.match_count


def _shows_only_figure(state: _TrackletState) -> bool:
    return state.match_balance > 0 and not state.has_moved and not state.has_shown_other


def _stack_boxes(items: Sequence[_Figure] | Sequence[_TrackletState]) -> Floats:
    return np.array([item.box_xyxy for item in items], np.float32).reshape(-1, 4)


def _is_merged_box(box_xyxy: Floats, figure_xyxy: Floats, max_coverage: float) -> bool:
    """Return whether a box holds a figure and much else, as when the detector joins it with a moving person."""
    shared_area = float(intersection(box_xyxy[None], figure_xyxy[None])[0, 0])
    box_area, figure_area = area(np.stack([box_xyxy, figure_xyxy])).tolist()
    return bool(max_coverage * figure_area <= shared_area < max_coverage * box_area)


def _measure_travel_heights(first_xyxy: Sequence[float], last_xyxy: Sequence[float]) -> float:
    """Return how far a box has moved, in box heights. Both opposite sides must move, which excludes partial boxes."""
    shifts = [abs(last - first) for first, last in zip(first_xyxy, last_xyxy, strict=True)]
    height = max(first_xyxy[3] - first_xyxy[1], last_xyxy[3] - last_xyxy[1], 1.0)
    return max(min(shifts[0], shifts[2]), min(shifts[1], shifts[3])) / height
