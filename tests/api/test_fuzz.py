"""Generated requests. REID_FUZZ_EXAMPLES sets how many each route gets."""

import os
from contextlib import closing

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from reid_plugin.records import TrackKey
from reid_plugin.site import CameraStatus, Hit, Person, SiteStatus
from reid_plugin.stores.opening import open_store
from tests.api.service import PATIENCE_S, FakeSite, bearer, encoded, serving
from tests.stores.samples import tracklet, write

EXAMPLES = int(os.environ.get("REID_FUZZ_EXAMPLES", "15"))
SETTINGS = settings(
    max_examples=EXAMPLES, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
FRAMING_HEADERS = ("content-length", "transfer-encoding")
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


@pytest.fixture(scope="module")
def client():
    seen = Person(TrackKey("lobby", "r1", 1), (1, 2, 30, 80), 1, "confirmed")
    site = FakeSite(SiteStatus([CameraStatus("lobby", "live", in_view=(seen,))]), hits=[Hit(1, 0.5)])
    with closing(open_store(":memory:")) as store, serving(site, lambda: store) as client:
        write(store, *(tracklet(number, identity=number) for number in range(1, 50)))
        yield client


@pytest.mark.parametrize("mode", schemathesis.GenerationMode)
def test_every_answer_is_a_documented_one(client, mode):
    @SETTINGS
    @given(data=st.data())
    def fuzz(operation, data):
        case = data.draw(operation.as_strategy(generation_mode=mode))
        # A generated framing header makes the message invalid HTTP, which the server rejects before any route.
        case.headers = {name: value for name, value in case.headers.items() if name.lower() not in FRAMING_HEADERS}
        case.call_and_validate(str(client.base_url), headers=bearer("admin"), checks=CHECKS, timeout=PATIENCE_S)

    schema = schemathesis.openapi.from_dict(client.get("/openapi.json").json())
    operations = [result.ok() for result in schema.get_all_operations()]
    assert len(operations) == 24
    for operation in operations:
        has_input = operation.body or operation.query or operation.path_parameters
        if has_input and operation.path != "/v1/events":  # A valid request for events never ends.
            fuzz(operation)


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(SETTINGS, max_examples=5 * EXAMPLES)
@given(kind=st.sampled_from(["JPEG", "PNG", "WEBP", "BMP"]), data=st.data())
def test_a_damaged_image_is_decoded_or_refused(client, kind, data):
    file = bytearray(encoded(kind=kind))
    damage = st.dictionaries(st.integers(0, min(len(file), 700) - 1), st.integers(0, 255), min_size=1, max_size=4)
    for place, byte in data.draw(damage).items():
        file[place] = byte
    assert client.post("/v1/search", content=bytes(file)).status_code in (200, 413, 415, 422)
