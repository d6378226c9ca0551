import time
from urllib.parse import quote

import numpy as np
from PIL import Image

from reid_plugin.site import ConflictError, UnavailableError
from tests.api.service import ODD_NAME, bearer, encoded, frame, person, refusal

PATH = "/v1/cameras/door/crops"


def test_a_frame_reaches_the_site_and_is_answered_in_order(client, site):
    body = frame({"box": [-5, 2, 30.5, 80], "score": 0.5}, person(), time=12.04)
    response = client.post(f"/v1/cameras/{quote(ODD_NAME, '')}/crops", content=body, headers=bearer("ingest"))
    assert response.json() == {
        "items": [
            {"id": 0, "camera": None, "track": None, "identity": None, "status": "pending", "confidence": None},
            {"id": 1, "camera": ODD_NAME, "track": "r1.2", "identity": 7, "status": "provisional", "confidence": None},
        ],
        "next": None,
    }
    [(camera, push)] = site.pushes
    assert (camera, push.time_s, push.width_px, push.crops_bgr[0]) == (ODD_NAME, 12.04, 640, None)
    assert push.detections.boxes_xyxy.tolist() == [[-5, 2, 30.5, 80], [10, 20, 30, 60]]
    assert push.detections.scores.tolist() == np.float32([0.5, 0.9]).tolist()
    assert np.array_equal(push.crops_bgr[1], np.full((40, 20, 3), (0, 0, 255), np.uint8))


def test_an_empty_frame_without_a_time_is_taken_now(client, site):
    before_s = time.time()
    assert client.post(PATH, content=frame()).json()["items"] == []
    [(_, push)] = site.pushes
    assert before_s <= push.time_s <= time.time()
    assert push.detections.boxes_xyxy.shape == (0, 4)


def test_a_bad_frame_is_explained_and_never_reaches_the_site(client, site):
    big = encoded(Image.new("1", (2000, 2000)))
    cases = [
        (frame(person(box=[0.1, 0.2, 0.3, 1.02])), 422, "expected pixels, found normalised coordinates [0.1, 0.2,"),
        (frame(person(), person(box=[100, 100, 20, 40])), 422, "people.1.box: expected x1 < x2"),
        (frame(person(box=[99_999, 0, 99_999.001, 40])), 422, "expected x1 < x2"),
        (frame(person(box=[1, 2, 3])), 422, "4 items"),
        (frame(person(box=[1, 2, 1e39, 40])), 422, "found 1e+39"),
        (frame(person(box=[1, 2, float("nan"), 40])), 422, "finite"),
        (frame(person(score=90)), 422, "found 90"),
        (frame(person() | {"image": "data:image/png;base64,AAAA"}), 422, "not base64"),
        (frame(person() | {"image": "é"}), 422, "not base64"),
        (frame(person(b"text")), 415, "people.0.image is not a JPEG"),
        (frame(person(encoded(kind="JPEG")[:-20])), 415, "damaged"),
        (frame(*[person(big)] * 3), 413, "12,000,000 pixels"),
        (frame(*[{"box": [1, 2, 3, 4]}] * 201), 422, "at most 200"),
        (frame(time=time.time() * 1000), 422, "milliseconds"),
        (frame(time=float("inf")), 422, "finite"),
        (frame(time=10**400), 422, "time"),
        (frame(width=10**400), 422, "width"),
        (frame(width="x" * 10**6), 422, "width"),
        (frame(**{"x" * 10**6: 1}), 422, "not permitted"),
        (frame(**{"\ud800": 1}), 422, "JSON"),
        ('{"width": ' + "9" * 10**5 + "}", 422, "JSON"),
        ("[" * 10**5, 422, "JSON"),
        (b"\xff\xfe", 422, "JSON"),
        ("", 422, "JSON"),
        ("[]", 422, "object"),
    ]
    for body, status, words in cases:
        assert words in refusal(client.post(PATH, content=body), status)
    assert not site.pushes


def test_the_sites_refusals_are_passed_on(client, site):
    for site.error, status in [(ConflictError("Send frames in order."), 409), (UnavailableError("Busy."), 503)]:
        assert refusal(client.post(PATH, content=frame()), status) == str(site.error)
