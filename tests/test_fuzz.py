"""Any input to our parsers gives a result or a `UserError`. REID_FUZZ_EXAMPLES sets how many each gets."""

import json
import math
import os
import re
import time
from datetime import datetime

import numpy as np
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from reid_plugin.bundle import MANIFEST, read_bundle
from reid_plugin.cli.times import read_time, shown_time
from reid_plugin.config import CameraConfig, SiteConfig, moment_or_offset
from reid_plugin.config_file import load_settings
from reid_plugin.datasets.loading import load_dataset
from reid_plugin.errors import UserError
from reid_plugin.evaluation.tracks import score_tracks
from reid_plugin.replay.sources import open_sources
from reid_plugin.stores.opening import as_redis_url, sqlite_path
from reid_plugin.table import as_text_cell, from_text_cell, read_table
from reid_plugin.training.settings import TrainingConfig
from reid_plugin.video.address import Address, locate
from reid_plugin.video.structure import has_holes, is_truncated
from tests.fitted import pairs_bundle

fuzz = settings(
    max_examples=int(os.environ.get("REID_FUZZ_EXAMPLES", "40")),
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)

PASSWORD = "hunter2"
MAX_CPU_S = 2
PIECES = [
    *" \t\n\r\0\"'\\/:;,.|@#%&*!?=+-~[]{}$0\x85\u2028\ufeff\udcff\N{MINUS SIGN}\N{SUPERSCRIPT TWO}\u0663",
    *("", ": ", "- ", "<<: ", "&a ", "*a", "${", "${HOME}", "!!", "---\n", "://", '"\\ud800"', "null", "nan", "inf"),
    *("-1", "1e308", "1e-320", "99", "0.5", "1,234", "9" * 30, "9" * 5000),
]

SITE = f"""\
cameras:
  lobby: {{source: "rtsp://10.0.0.9/1", user: admin, password: {PASSWORD}}}
  door: rtsp://admin:{PASSWORD}@10.0.0.8:554/1
  yard: &yard
    source: yard.mp4
    start: 2025-03-31 10:30:00 +02:00
    fps: 12.5
  gate: {{<<: *yard}}
store: redis://:{PASSWORD}@127.0.0.1:6379
detector: {{weights: a/b, size_px: 640}}
heads: {{locator: pose}}
topology:
  overlaps:
    - cameras: [lobby, yard]
      points: [[0, 0, 1, 1], [90, 0, 80, 5], [90, 90, 85, 70], [0, 90, 3, 75]]
  apart: [[door, gate]]
  routes: [{{cameras: [door, yard], travel_s: 9, exit: {{x: 1, y: 2, radius: 3}}}}]
webhooks:
  crm: {{url: "https://me:{PASSWORD}@crm.example/", secret: whsec_{PASSWORD * 8}, events: [new]}}
"""
TRAINING = "data: {dataset: csv, root: a.csv}\nmodel: {head_px: 64, head: no}\nheads:\n  locator: pose\nseed: 1\n"
TRACKS = "camera,frame,identity,x1,y1,x2,y2\na,0,1,10,10,30.5,60\na,1,1,12,10,32,60\nb,1,2,50,10,70,60\n"
MOT = "1,1,10,10,20.5,50,1,1,1\n2,1,12,10,20,50,1,1,1\n2,2,50,10,20,50,0,7,1\n"
PEOPLE = "path;identity;camera;outfit;sequence;frame\n" + "".join(
    f"a/{n}.jpg;{n // 2};c{n % 2};red;day {n % 3};{n}\n" for n in range(10)
)
URLS = [f"rtsp://admin:{PASSWORD}@10.0.0.8:554/a?b=1", f"rtsps://admin:{PASSWORD}@[::1]/a"]
TIMES = ["2025-03-31 10:30:00.25 +02:00", "20250331T103000Z", "9999-12-31 23:59", "0001-01-01", "1743409800"]


@st.composite
def garbled(draw, *samples):
    """One of the samples, with a few words or marks replaced or added."""
    words = re.findall(r"(?s)\w+|.", draw(st.sampled_from(samples)))
    pieces = st.sampled_from(PIECES) | st.sampled_from([word for word in words if PASSWORD not in word])
    for _ in range(draw(st.integers(1, 4))):
        place = draw(st.integers(0, len(words)))
        words[place : place + draw(st.integers(0, 1))] = [draw(pieces)]
    return "".join(words)


def outcome(parse, *arguments, refusal=UserError, **options):
    """The result, or None after a refusal."""
    began_s = time.thread_time()
    try:
        return parse(*arguments, **options)
    except refusal as error:
        assert PASSWORD not in str(error)  # noqa: PT017
        return None
    finally:
        assert time.thread_time() - began_s < MAX_CPU_S


@pytest.fixture
def saved(tmp_path):
    def save(content, name="file"):
        (tmp_path / name).write_bytes(content.encode(errors="surrogateescape") if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.mark.parametrize(("model", "sample"), [(SiteConfig, SITE), (TrainingConfig, TRAINING)], ids=["site", "train"])
@fuzz
@given(data=st.data())
def test_configs(saved, model, sample, data):
    load_settings(model, saved(sample))
    outcome(load_settings, model, saved(data.draw(garbled(sample))))


@fuzz
@given(garbled(*TIMES))
def test_start_times(text):
    read = outcome(moment_or_offset, text, refusal=ValueError)
    assert math.isfinite(read.timestamp() if isinstance(read, datetime) else read or 0)


@fuzz
@given(garbled(*TIMES, "31 March 10:30 pm", "yesterday 2pm UTC", "2 hours ago", "03/04/25", "12 s"), st.booleans())
@example("10:30 +25:00", False)
@example("9" * 30 + " h 5", False)
def test_search_times(text, is_end):
    try:
        shown_time(read_time(text, datetime(2028, 2, 29, 12), is_end=is_end))
    except ValueError as error:
        assert re.match("(is|has|could|falls) ", str(error))  # noqa: PT017


@fuzz
@given(garbled(*URLS), st.sampled_from([{}, {"user": "admin", "password": PASSWORD}]))
@example("rtsp://10.0.0.8/\udcff", {})
@example("rtsp://" + "@" * 100_000, {})
def test_camera_addresses(source, login):
    found = outcome(locate, CameraConfig(source=source, **login))
    if isinstance(found, Address) and f":{PASSWORD}@" in source:
        assert PASSWORD not in repr(found)


@fuzz
@given(garbled(f"redis://:{PASSWORD}@127.0.0.1:6379/0", "sqlite:///a/b.db", "~/b.db"))
@example(f"sqlite://me:{PASSWORD}@host/db")
@example("a" + ":1" * 50_000 + "x")
def test_store_urls(url):
    if not as_redis_url(url) and "\0" not in url:
        assert f":{PASSWORD}@" not in str(outcome(sqlite_path, url))


@fuzz
@given(st.lists(garbled(*URLS, f"door={URLS[0]}", "yard=~/no.mp4").filter(lambda text: "\0" not in text), max_size=2))
@example([f" {URLS[0]}"])
@example([f"admin:{PASSWORD}@10.0.0.8"] * 2)
def test_sources(tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    outcome(open_sources, [each for each in arguments if f":{PASSWORD}@" in each or PASSWORD not in each], {})


MARKS = [b"\0\0\0\1", b"\0\0\0\x08", b"mdat", b"RIFF", b"\xff" * 4, b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67", b"\xec"]


@fuzz
@given(st.lists(st.sampled_from([*MARKS, b"G" * 188]) | st.binary(max_size=9)).map(b"".join))
def test_container_structures(saved, content):
    path = saved(content)
    for demuxer in ("mov", "matroska", "avi", "mpegts"):
        assert {is_truncated(path, demuxer), has_holes(path, demuxer)} <= {True, False}


@fuzz
@given(garbled('Title\n\n"a";b\n1,5;"2"\n', "1 2 3\n4 5 6\n") | st.binary())
@example("a,b\n1," + "9" * 100_000 + "x")
def test_tables(saved, content):
    if table := outcome(read_table, saved(content), ("a", "b"), unheaded=("a", "b")):
        numbers = outcome(table.numbers, "a", "b")
        assert numbers is None or np.isfinite(numbers).all()


@pytest.mark.filterwarnings("error")
@fuzz
@given(garbled(TRACKS, MOT), st.sampled_from([TRACKS, MOT]), st.booleans())
def test_tracks_and_truth(saved, text, other, is_truth):
    files = saved(text), saved(other, "other")
    if scores := outcome(score_tracks, *(files if is_truth else files[::-1])):
        assert 0 <= scores.idf1 <= 100
        assert 0 <= scores.hota <= 100


@fuzz
@given(garbled(PEOPLE))
@example(PEOPLE.replace("day 1", "9" * 5000))
def test_data_sets(saved, text):
    outcome(load_dataset, "csv", saved(text))


@fuzz
@given(st.text("'=+-@a ", max_size=4))
@example("'=a")
def test_a_name_in_labels_or_tracks_is_read_back(name):
    assert from_text_cell(as_text_cell(name)) == name


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("heads:\n\xa0\xa0weights: a.pt", "line 2: YAML allows no non-breaking space"),
        ("store: " + "${" * 60_000, "over 10,000 characters"),
        ("cameras: {a: {start: 3025-12-31}}", "Check the year"),
        ("cameras: {a: {fps: 1e-320}}", "0.001"),
    ],
    ids=range(4),
)
def test_odd_configs_are_refused_by_their_cause(saved, text, cause):
    with pytest.raises(UserError, match=cause):
        load_settings(SiteConfig, saved(text))


def test_a_row_of_totals_is_no_camera(saved):
    with pytest.raises(UserError, match=r"line 5.*row of totals"):
        score_tracks(saved(TRACKS + "Total,2,4,72,30,132.5,180\n"), saved(TRACKS, "other"))


def test_invisible_characters_make_no_other_person(saved):
    pictures = load_dataset("csv", saved(PEOPLE.replace("0.jpg;0", "0.jpg;0\N{ZERO WIDTH SPACE}\0"))).pictures
    assert len(pictures.identity_names) == 5


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundle")
    (folder / "weights").touch()
    pairs_bundle(folder, folder / "weights", "a", "b", width=8)
    return folder, json.loads((folder / MANIFEST).read_text())


def slots(tree):
    """Each list or object in some JSON, with each of its keys."""
    for key, value in tree.items() if isinstance(tree, dict) else enumerate(tree) if isinstance(tree, list) else ():
        yield tree, key
        yield from slots(value)


@fuzz
@given(st.data())
def test_manifests(bundle, data):
    folder, fields = bundle[0], json.loads(json.dumps(bundle[1]))
    holder, key = data.draw(st.sampled_from(list(slots(fields))))
    holder[key] = data.draw(
        st.sampled_from([None, True, -1, 10**30, math.nan, [], ["a"], ["a", "A"], [[]], {}, *PIECES])
    )
    text = data.draw(st.just(json.dumps(fields)) | garbled(json.dumps(bundle[1])))
    (folder / MANIFEST).write_bytes(text.encode(errors="surrogateescape"))
    outcome(lambda: read_bundle(folder).metrics())
