import shutil
import signal
import time
from contextlib import closing

import av
import cv2
import pytest

from reid_plugin.replay import pipeline
from reid_plugin.stores.opening import open_store
from reid_plugin.tracking.engine import Engine


@pytest.fixture
def site(film):
    return film("lobby.mp4", red=(0, 2), green=(0, 4)), film("yard.mp4", blue=(1, 4), red=(2.5, 4))


@pytest.fixture
def midway(monkeypatch):
    """Has something happen once, two seconds into the next run's footage."""
    update = Engine.update

    def arrange(event):
        def update_and_check(self, time_s, tracklets):
            update(self, time_s, tracklets)
            if time_s >= 2:
                monkeypatch.setattr(Engine, "update", update)
                event()

        monkeypatch.setattr(Engine, "update", update_and_check)

    return arrange


def stored_tracklets(results):
    with closing(open_store(str(results.out / "store.sqlite"))) as store:
        return store.keys_since(0)


def test_one_person_has_one_identity_in_both_cameras(track, site):
    results = track(*site)
    people = results.people
    assert people["lobby", "red"] == people["yard", "red"]
    assert sorted(map(len, people.values())) == [1, 1, 1, 1]
    assert (results.summary["identities"], results.summary["frames"], results.summary["complete"]) == (3, 200, True)
    assert ",".join(results.rows[0]) == "camera,frame,time,track,identity,live_identity,x1,y1,x2,y2,score"
    assert (results.out / "report.html").read_text().count("data:image/jpeg") >= 4


def test_every_source_frame_has_its_box(track, site):
    results = track(site[0])
    green = [row for row in results.rows if {row["identity"]} == results.people["lobby", "green"]]
    assert [int(row["frame"]) for row in green] == list(range(100))
    for row in green[:97]:
        assert float(row["time"]) == pytest.approx(int(row["frame"]) / 25)
        assert float(row["x1"]) == pytest.approx(10 + int(row["frame"]), abs=1.5)


def test_every_frame_runs_the_detector_on_each(track, site):
    looks = [
        track(site[0], *flag, out=str(len(flag))).summary["cameras"]["lobby"]["detections_by_size_px"]
        for flag in ([], ["--every-frame"])
    ]
    assert [sum(each.values()) for each in looks] == [25, 100]


def test_order_store_and_core_count_change_nothing(track, site, redis_url, monkeypatch):
    expected = track(*site).rows
    assert track(*site[::-1], out="reversed").rows == expected
    assert track(*site, "--store", redis_url, out="redis").rows == expected
    monkeypatch.setattr(pipeline, "core_count", lambda: 7)
    assert track(*site, out="cores").rows == expected


def test_live_answers_use_no_later_frame(track, film, site):
    def live(results):
        return {(row["camera"], row["frame"], row["track"]): row["live_identity"] for row in results.rows}

    whole = live(track(*site))
    short = (
        film("short/lobby.mp4", 3.1, red=(0, 2), green=(0, 4)),
        film("short/yard.mp4", 3.1, blue=(1, 4), red=(2.5, 4)),
    )
    cut = live(track(*short, out="cut"))
    assert len(cut) > 150
    assert {"", "1", "2", "3"} == set(cut.values())
    assert cut.items() <= whole.items()


def test_yesterdays_people_are_recognised(track, film, site):
    yesterday = track(*site)
    today = track(film("gate.mp4", white=(0, 4), blue=(1, 3)))
    assert today.people["gate", "blue"] == yesterday.people["yard", "blue"]
    assert today.people["gate", "white"] == {"4"}
    assert float(today.rows[0]["time"]) > max(float(row["time"]) for row in yesterday.rows)


def test_people_are_forgotten_after_the_retention_time(track, film, site):
    track(*site)
    today = track(film("gate.mp4", blue=(1, 3)), config="retention_hours: 0.000000001")
    assert today.people["gate", "blue"] == {"4"}
    assert {key.camera for key in stored_tracklets(today)} == {"gate"}


def test_a_recording_is_not_added_twice_even_under_another_name(track, site, tmp_path):
    first = track(*site)
    keys = stored_tracklets(first)
    assert track(*site).rows == first.rows
    renamed = track(shutil.copy(site[0], tmp_path / "hall.mp4"))
    assert renamed.people["hall", "red"] == first.people["lobby", "red"]
    assert "hall.mp4 was in the store already" in renamed.summary["notes"][0]
    assert stored_tracklets(renamed) == keys


def test_other_settings_replace_the_earlier_reading(track, site):
    count = len(stored_tracklets(track(*site)))
    again = track(*site, "--every-frame")
    assert (len(stored_tracklets(again)), again.summary["identities"], again.rows[0]["time"]) == (count, 3, "0.0")


def test_an_interrupted_second_reading_leaves_the_first(track, film, site, midway):
    sources = (*site, film("brief.mp4", 1, red=(0, 1)))
    first = track(*sources)
    keys = stored_tracklets(first)
    midway(lambda: signal.raise_signal(signal.SIGINT))
    assert stored_tracklets(track(*sources, "--every-frame", code=130)) == keys
    assert track(*sources).rows == first.rows


def test_a_run_whose_footage_another_has_read_meanwhile_says_so(track, site, midway, tmp_path):
    store = ("--store", tmp_path / "other" / "store.sqlite")
    others = []
    midway(lambda: others.append(track(*site, *store, out="other")))
    assert "Another run replaced" in track(*site, *store, code=2)
    assert not (tmp_path / "run" / "tracks.csv").exists()
    assert len(stored_tracklets(others[0])) == 4
    again = track(*site, *store)
    assert (len(again.rows), again.summary["identities"]) == (len(others[0].rows), 3)


def test_cameras_that_were_tried_one_by_one_still_begin_together(track, site):
    track(site[0])
    track(site[1])
    results = track(*site)
    assert [camera["start_s"] for camera in results.summary["cameras"].values()] == [0, 0]
    assert results.summary["identities"] == 3


def test_a_run_without_the_config_keeps_the_sites_retention(track, film, site, monkeypatch):
    first = track(*site, config="retention_hours: 168")
    later_s = time.time() + 100 * 3600
    monkeypatch.setattr(time, "time", lambda: later_s)
    assert track(film("gate.mp4", blue=(1, 3))).people["gate", "blue"] == first.people["yard", "blue"]


def test_a_configs_date_is_not_given_to_another_file(track, site):
    config = "cameras: {lobby: {source: lobby.mp4, start: 2026-05-01T10:00:00Z}}"
    assert track(f"lobby={site[1]}", config=config).summary["cameras"]["lobby"]["start_s"] == 0
    assert track(site[0], config=config).summary["cameras"]["lobby"]["start_s"] == 1777629600


def test_an_earlier_runs_video_is_pointed_out(track, site):
    track(site[0], "--video", site[1])
    assert "yard.annotated.mp4 is not from this run" in track(site[0], "--video").summary["notes"][-1]


def test_one_file_as_two_cameras(track, site):
    results = track(f"a={site[0]}", f"b={site[0]}")
    assert results.people["a", "red"] == results.people["b", "red"] != results.people["b", "green"]
    assert track(f"b={site[0]}", f"a={site[0]}").rows == results.rows


def test_another_embedder_is_refused_and_nothing_is_lost(track, site):
    first = track(*site)
    keys = stored_tracklets(first)
    assert "another embedder" in track(*site, "--every-frame", config="embedder: {weights: other}", code=2)
    assert stored_tracklets(first) == keys


def test_cameras_with_other_rates_and_start_times(track, film):
    sources = (
        film("slow.mp4", fps=7, date="2026-05-01T10:00:00Z", red=(0, 4)),
        film("fast.mkv", fps=60, date="2026-05-01T10:00:30Z", red=(0, 4)),
        film("late.mp4", red=(0, 3)),
    )
    results = track(*sources, config="cameras: {late: {start: 12.5}}")
    starts = {row["camera"]: float(row["time"]) - 1777629600 for row in results.rows if row["frame"] == "0"}
    assert starts == {"slow": 0, "fast": 30, "late": 12.5}
    assert (results.summary["identities"], results.summary["frames"]) == (1, 28 + 240 + 100)


def test_sources_from_the_config_and_a_folder_of_frames(track, site, tmp_path):
    (tmp_path / "entrée 1").mkdir()
    with av.open(str(site[0])) as container:
        for number, frame in enumerate(container.decode(video=0)):
            cv2.imwrite(str(tmp_path / "entrée 1" / f"{number}.png"), frame.to_ndarray(format="bgr24"))
    people = track(config="cameras: {yard: {source: yard.mp4}, entrée: {source: entrée 1}}").people
    assert people["entrée", "red"] == people["yard", "red"]


def test_nobody_in_view_is_a_valid_result(track, film):
    results = track(film("empty.mp4"), "--video")
    assert (results.rows, results.summary["identities"], results.summary["frames"]) == ([], 0, 100)
    assert (results.out / "report.html").exists()


def test_a_truncated_file_gives_what_is_readable(track, film):
    path = film("cut.mkv", red=(0, 4))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    results = track(path)
    assert 40 < results.summary["frames"] < 100
    assert results.summary["identities"] == 1
    assert "cut.mkv" in results.summary["notes"][0]


def test_names_stay_text_and_videos_stay_in_the_folder(track, film, site):
    source = film("run/_1_1.annotated.mp4", red=(0, 4))
    original = source.read_bytes()
    results = track(f"+1,1={source}", f"..={site[0]}", "--video")
    assert {row["camera"] for row in results.rows} == {"'+1,1", ".."}
    assert source.read_bytes() == original
    for camera in results.summary["cameras"].values():
        with av.open(str(results.out / camera["video"])) as container:
            assert sum(1 for _ in container.decode(video=0)) == 100


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_valid_results_and_can_be_run_again(track, site, midway, number):
    midway(lambda: signal.raise_signal(number))
    partial = track(*site, "--video", code=130)
    assert (partial.summary["complete"], partial.summary["identities"]) == (False, 3)
    assert 100 <= partial.summary["frames"] <= 110
    assert "interrupted" in (partial.out / "report.html").read_text()
    whole = track(*site)
    assert (whole.summary["frames"], whole.summary["identities"]) == (200, 3)
    assert len(stored_tracklets(whole)) == 4


@pytest.mark.parametrize(("name", "content"), [("gone.mp4", None), ("zero.mp4", b""), ("notes.mp4", b"text " * 99)])
def test_a_bad_file_is_named_before_any_work(track, site, tmp_path, name, content):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    assert name in track(site[0], tmp_path / name, code=2)
    assert not (tmp_path / "run").exists()


def test_other_mistakes_are_named(track, film, site, tmp_path):
    assert "Two sources have the name" in track(site[0], film("other/Lobby.mkv"), code=2)
    assert "nothing to track" in track(code=2)
    assert "camera loby" in track(site[0], config="cameras: {loby: {start: 3}}", code=2)
    assert "cannot be written" in track(site[0], out="yard.mp4", code=2)
    assert "~nobody-here" in track("~nobody-here/a.mp4", code=2)
    assert "aaaa" in track("b=" + "a" * 300, code=2)
    assert "secret" not in track("rtsp://admin:secret@127.0.0.1/a?b=c", code=2)
    assert not (tmp_path / "run").exists()
