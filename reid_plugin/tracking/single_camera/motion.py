"""Evidence from boxes alone: on one tracklet, and on two that follow each other closely in one camera."""

from dataclasses import dataclass

import numpy as np

from reid_plugin.records import Floats, Points


@dataclass(frozen=True)
class MotionParams:
    """A constant-velocity model of (center x, top y, height). The scales were fitted on `terrace` and `mot16-09`."""

    max_gap_s: float = 2.5
    """Longest gap over which motion is evidence."""
    velocity_span_s: float = 0.6
    """Duration at each end of a tracklet from which its velocity is measured."""
    outlier_probability: float = 0.01
    outlier_probability_per_s: float = 0.08
    """Probability that a person reappears away from the predicted position, and its growth per second of gap."""
    genuine_scales: tuple[float, float, float] = (0.045, 0.03, 0.048)
    genuine_scales_per_s: tuple[float, float, float] = (0.14, 0.063, 0.044)
    """One person's prediction error in body heights, and its growth per second of gap."""
    impostor_scales: tuple[float, float, float] = (0.5, 0.2, 0.23)
    """The same error for another person. Tracklets are cut where people meet, so another person is often close."""
    confident_score: float = 0.7
    """Detector score that furniture does not reach in the labeled scenes."""
    min_displacement_heights: float = 0.5
    """Horizontal displacement, in body heights, that shows a detection with lower scores to be a person."""


MOTION_PARAMS = MotionParams()


def is_confident_detection(points: Points, params: MotionParams = MOTION_PARAMS) -> bool:
    """Return whether a tracklet shows a person. Detectors also report furniture, which has low scores and stays put."""
    if points["score"].max() >= params.confident_score:
        return True
    states = _to_states(points["box_xyxy"])
    return bool(np.ptp(states[:, 0]) >= params.min_displacement_heights * states[0, 2])


def compute_motion_llr(earlier: Points, later: Points, params: MotionParams = MOTION_PARAMS) -> float:
    """Return the log-likelihood ratio that the tracklet `later` continues the tracklet `earlier`."""
    before = earlier[earlier["time_s"] >= earlier["time_s"][-1] - params.velocity_span_s]
    after = later[later["time_s"] <= later["time_s"][0] + params.velocity_span_s]
    points = np.concatenate([before[[0, -1]], after[[0, -1]]])
    states = _to_states(points["box_xyxy"])
    step_before, step_across, step_after = np.diff(states, axis=0)
    before_s, gap_s, after_s = np.diff(points["time_s"])
    velocity = (step_before + step_after) * [1, 1, 0] / (before_s + after_s + 0.1)
    errors = (step_across - velocity * gap_s) / states[1:3, 2].mean()
    scales = np.add(params.genuine_scales, np.multiply(params.genuine_scales_per_s, gap_s))
    # Student's t with 5 degrees of freedom, as a partly occluded box can be far off.
    llr = np.log(params.impostor_scales / scales).sum() - 3 * np.log1p((errors / scales) ** 2 / 5).sum()
    outlier_probability = params.outlier_probability + params.outlier_probability_per_s * gap_s
    return float(np.log((1 - outlier_probability) * np.exp(llr) + outlier_probability))


def _to_states(boxes_xyxy: Floats) -> Floats:
    """Return each box's center x, top y and height. Feet are occluded more often than heads."""
    x1, y1, x2, y2 = boxes_xyxy.T
    return np.column_stack([(x1 + x2) / 2, y1, y2 - y1])
