import weakref
from itertools import groupby

import cv2
import numpy as np
import pytest

from reid_plugin.camera.tracker import CameraTracker
from reid_plugin.records import Detections
from reid_plugin.tracking.single_camera.static_figures import StaticFigureDetector, StaticFigureParams
from tests.tracking.single_camera.frames import (
    STEP_S,
    add_noise,
    get_final_versions,
    make_texture,
    render_frame,
    run_tracker,
)

HOSTS = pytest.mark.parametrize("host", ["frames", "crops"])
POSTER = (make_texture(1), 150, 20)
PERSON_BGR = make_texture(2)


def get_times_s(duration_s):
    return np.arange(0, duration_s, STEP_S).tolist()


def get_static_flags(frames, host):
    return [tracklet.is_static for tracklet in get_final_versions(run_tracker(frames, host))]


def keep_detections(frame, rows):
    frame_bgr, detections = frame
    return frame_bgr, Detections(detections.boxes_xyxy[rows], detections.scores[rows])


@HOSTS
def test_tracker_flags_poster_after_min_static_s_despite_noise_light_and_jitter(host):
    rng, frames = np.random.default_rng(0), []
    for index, time_s in enumerate(get_times_s(9)):
        frame_bgr, detections = render_frame(POSTER)
        lit_bgr = frame_bgr * (0.7 if time_s > 4 else 1) + 2 * time_s
        frame_bgr = cv2.imdecode(cv2.imencode(".jpg", add_noise(lit_bgr, 5, index))[1], cv2.IMREAD_COLOR)
        frames.append((frame_bgr, Detections(detections.boxes_xyxy + rng.uniform(-2, 2, 4), detections.scores)))
    first_static = next(tracklet for tracklet in run_tracker(frames, host) if tracklet.is_static)
    assert 7 <= first_static.end_s <= 8


@HOSTS
def test_tracker_retracts_ended_tracklets_of_poster(host):
    frames = [keep_detections(render_frame(POSTER), [] if time_s % 3 > 2 else [0]) for time_s in get_times_s(8)]
    tracklets = get_final_versions(run_tracker(frames, host))
    assert [(tracklet.is_static, tracklet.ended) for tracklet in tracklets] == [(True, True)] * 3


def test_tracker_flags_rarely_detected_poster_from_frames():
    frames = [keep_detections(render_frame(POSTER), [0] if time_s % 6 < 1 else []) for time_s in get_times_s(13)]
    assert get_static_flags(frames, "frames") == [True] * 3


@HOSTS
def test_tracker_flags_known_poster_from_first_frame_of_later_tracklet(host):
    frames = [keep_detections(render_frame(POSTER), [] if 8 < time_s < 30 else [0]) for time_s in get_times_s(31)]
    assert {tracklet.is_static for tracklet in run_tracker(frames, host) if tracklet.start_s > 8} == {True}


@HOSTS
def test_tracker_flags_poster_but_not_person_who_passes_in_front(host):
    frames = [render_frame(POSTER, (PERSON_BGR, min(round(50 * time_s), 270), 40)) for time_s in get_times_s(9)]
    tracklets = get_final_versions(run_tracker(frames, host))
    flags = {(tracklet.points["box_xyxy"][0, 1], tracklet.is_static) for tracklet in tracklets if tracklet.weight > 1}
    assert flags == {(20, True), (40, False)}


@HOSTS
def test_tracker_separates_person_from_poster_at_same_box(host):
    person = (PERSON_BGR, *POSTER[1:])
    frames = [render_frame(person if 9 < time_s < 19 else POSTER) for time_s in get_times_s(21)]
    assert [is_static for is_static, _ in groupby(get_static_flags(frames, host))] == [True, False, True]


@HOSTS
def test_tracker_starts_person_tracklet_when_static_figure_walks_away(host):
    frames = [render_frame((PERSON_BGR, 20 + max(round(100 * (time_s - 9)), 0), 20)) for time_s in get_times_s(11.4)]
    assert get_static_flags(frames, host) == [True, False]


@HOSTS
def test_tracker_does_not_flag_person_who_walks_in_and_freezes(host):
    frames = (render_frame((PERSON_BGR, min(round(50 * time_s), 150), 20)) for time_s in get_times_s(130))
    assert get_static_flags(frames, host) == [False] * 7


@HOSTS
def test_tracker_does_not_flag_person_who_sways_by_one_pixel(host):
    detections = render_frame(POSTER)[1]
    offsets_px = np.sin(1.3 * np.array(get_times_s(30))).round().astype(int)
    frames = [(render_frame((PERSON_BGR, 150 + offset_px, 20))[0], detections) for offset_px in offsets_px]
    assert get_static_flags(frames, host) == [False] * 2


@HOSTS
def test_tracker_does_not_flag_person_who_moves_a_hand_briefly(host):
    gesture_bgr = PERSON_BGR.copy()
    gesture_bgr[50:60, 20:30] = (150, 180, 230)
    frames = [render_frame((gesture_bgr if time_s % 6 > 5.3 else PERSON_BGR, 150, 20)) for time_s in get_times_s(30)]
    assert get_static_flags(frames, host) == [False] * 2


@HOSTS
def test_tracker_does_not_flag_crop_that_is_repeated_for_six_seconds_per_visit(host):
    frames = [render_frame(POSTER) if time_s % 9 < 6 else render_frame() for time_s in get_times_s(24)]
    assert get_static_flags(frames, host) == [False] * 3


def test_update_flags_poster_from_scaled_crops():
    detector, boxes_xyxy = StaticFigureDetector(), render_frame(POSTER)[1].boxes_xyxy
    crop_bgr = cv2.resize(POSTER[0], None, fx=0.5, fy=0.5)
    flags = [detector.update(time_s, boxes_xyxy, [crop_bgr], {1: 0}, []) for time_s in range(8)]
    assert [each.static_numbers for each in flags] == [set()] * 7 + [{1}]


def test_update_evicts_unconfirmed_figures_first_at_max_figure_count():
    detector, boxes_xyxy = (
        StaticFigureDetector(StaticFigureParams(max_figure_count=2)),
        render_frame(POSTER)[1].boxes_xyxy,
    )
    for time_s in range(8):
        detector.update(time_s, boxes_xyxy, [POSTER[0]], {1: 0}, [])
    for number in range(2, 8):
        detector.update(8 + number / 10, boxes_xyxy + 200 * number, [make_texture(number)], {number: 0}, [number - 1])
    assert detector.update(9, boxes_xyxy, [POSTER[0]], {8: 0}, [7]).static_numbers == {8}


def test_tracker_keeps_no_ended_tracklet_of_person_who_has_left():
    tracker = CameraTracker("lobby", "run")
    for index in range(40):
        frame_bgr, detections = render_frame((make_texture(1), 8 * index, 30)) if index < 12 else render_frame()
        sighting = tracker.look(index, index * STEP_S, frame_bgr, detections)
        for tracklet in tracker.describe(sighting, [np.ones(2, np.float32)] * len(sighting.crops)):
            reference = weakref.ref(tracklet)
    assert tracklet.ended
    del tracklet
    assert reference() is None
