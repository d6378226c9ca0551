import struct
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image

from reid_plugin.site import Hit, Query
from reid_plugin.stores.contract import StoreError
from reid_plugin.verdict import MIN_MATCH_CONFIDENCE, MIN_UNCERTAIN_CONFIDENCE
from tests.api.service import ODD_NAME, bearer, encoded, refusal
from tests.stores.samples import tracklet, write

PATH = "/v1/search"


def png_that_claims(width, height):
    data = encoded()
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


@pytest.mark.parametrize("store", ["sqlite", "redis"], indirect=True)
def test_hits_are_placed_and_audited_as_the_store_has_them(client, site, store):
    write(store, tracklet(1, identity=1), tracklet(2, identity=2), tracklet(1, "r2", "yard", 50, identity=3))
    write(store, aliases={3: 2})
    erased = 9
    site.hits = [Hit(3, 0.96), Hit(erased, 0.02), Hit(2, 0.01), Hit(1, 0.005)]
    headers = bearer("read") | {"Content-Type": "application/x-www-form-urlencoded"}
    result = client.post(f"{PATH}?crop=true&limit=4", content=encoded(), headers=headers).json()
    assert (result["identity"], [item["identity"] for item in result["items"]]) == (2, [2, 1])
    assert result["items"][0] == {
        "id": 2,
        "identity": 2,
        "confidence": 0.96,
        "last_seen": {"camera": "yard", "track": "r2.1", "time": 50.5},
        "visits": [{"camera": "lobby", "start": 10, "end": 10.5}, {"camera": "yard", "start": 50, "end": 50.5}],
        "visits_are_cut": False,
    }
    assert site.searches[0][1] == Query(4, is_crop=True)
    [entry] = client.get("/v1/audit").json()["items"]
    assert (entry["action"], entry["actor"], entry["identities"]) == ("search", "read@127.0.0.1", [2, 1])


@pytest.mark.parametrize(
    ("confidence", "expected_verdict", "expected_identity"),
    [
        (MIN_MATCH_CONFIDENCE, "match", 1),
        (MIN_MATCH_CONFIDENCE - 0.01, "uncertain", None),
        (MIN_UNCERTAIN_CONFIDENCE, "uncertain", None),
        (MIN_UNCERTAIN_CONFIDENCE - 0.01, "nobody", None),
    ],
)
def test_search_sets_verdict_by_top_confidence(client, site, store, confidence, expected_verdict, expected_identity):
    write(store, tracklet(identity=1))
    site.hits = [Hit(1, confidence)]
    result = client.post(PATH, content=encoded()).json()
    assert (result["verdict"], result["identity"], len(result["items"])) == (expected_verdict, expected_identity, 1)


def test_a_search_may_name_the_camera_of_its_picture(client, site):
    assert client.post(PATH, params={"camera": ODD_NAME}, content=encoded()).is_success
    for camera in ("a\nb", "a" * 201):
        assert "camera" in refusal(client.post(PATH, params={"camera": camera}, content=encoded()), 422)
    assert [search[1].camera for search in site.searches] == [ODD_NAME]


def test_no_result_leaves_without_its_audit_entry(client, site, store, faults):
    write(store, tracklet(identity=1))
    site.hits = [Hit(1, 0.9)]
    faults.error, faults.only = StoreError("Redis is out of memory."), "audit"
    assert refusal(client.post(PATH, content=encoded()), 503) == "Redis is out of memory."


def test_nobody_in_the_picture_differs_from_nobody_known(client, site, store):
    stranger = client.post(PATH, content=encoded()).json()
    site.boxes = []
    nobody = client.post(PATH, content=encoded()).json()
    assert (stranger["identity"], stranger["person_found"], stranger["box"]) == (None, True, [0, 0, 20, 40])
    assert (nobody["items"], nobody["person_found"]) == ([], False)
    assert "set crop" in nobody["message"]
    assert len(store.audit_entries()) == 2


def test_a_photo_is_turned_upright(client, site):
    lying = Image.new("RGB", (64, 32), (0, 0, 255))
    lying.paste((255, 0, 0), (0, 0, 32, 32))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    for kind in ("JPEG", "PNG", "WEBP"):
        assert client.post(PATH, content=encoded(lying, kind, exif=exif)).is_success
        image_bgr = site.searches.pop()[0]
        assert image_bgr.shape == (64, 32, 3)
        np.testing.assert_allclose(image_bgr[[8, 56], 16], [(0, 0, 255), (255, 0, 0)], atol=8)


def test_every_kind_of_pixel_becomes_bgr(client, site):
    grey = Image.new("L", (20, 40), 102)
    files = [encoded(grey.convert(mode)) for mode in ("L", "LA", "P", "RGBA")]
    files += [encoded(grey.convert("CMYK"), "JPEG"), encoded(grey, "BMP"), encoded(Image.new("I;16", grey.size, 26214))]
    files += [encoded(grey, "JPEG", exif=b"Exif\0\0damaged")]
    for file in files:
        assert client.post(PATH, content=file).is_success
        image_bgr = site.searches.pop()[0]
        assert (image_bgr.shape, image_bgr.dtype) == ((40, 20, 3), np.uint8)
        np.testing.assert_allclose(image_bgr, 102, atol=2)


def test_a_bad_upload_is_explained(client, site):
    assert "--data-binary" in refusal(client.post(PATH, files={"image": encoded()}), 415)
    for body, status, words in [
        (b"", 415, "not a JPEG"),
        (encoded(kind="TIFF"), 415, "not a JPEG"),
        (encoded()[:60], 415, "damaged"),
        (png_that_claims(8000, 8000), 413, "64,000,000 pixels"),
        (png_that_claims(2**31 - 1, 1), 413, "8192 a side"),
        (encoded(Image.new("RGB", (4000, 1))), 422, "4000x1"),
    ]:
        assert words in refusal(client.post(PATH, content=body), status)
    assert not site.searches
