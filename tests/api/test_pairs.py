from reid_plugin.site import LearnedPairs, PairsStatus, UnavailableError
from reid_plugin.stores.contract import StoreError
from reid_plugin.topology import Topology
from tests.api.service import ODD_NAME, bearer, refusal
from tests.learning.floor import KNOWN, TRUE


def test_readers_are_told_the_metrics_in_use_even_while_the_store_is_away(client, site, faults):
    cameras = (ODD_NAME, "yard")
    site.in_use = PairsStatus(12.5, "/srv/b", "ab12", cameras, (cameras,), ("yard",), ("gate",), "New.", "Damaged.")
    faults.error = StoreError("Redis is away.")
    assert client.get("/v1/pairs", headers=bearer("read")).json() == {
        "bundle": "/srv/b",
        "digest": "ab12",
        "since": 12.5,
        "cameras": [ODD_NAME, "yard"],
        "known": ["yard"],
        "unknown": ["gate"],
        "own_pairs": [[ODD_NAME, "yard"]],
        "note": "New.",
        "refusal": "Damaged.",
        "learned": None,
    }
    refusal(client.get("/v1/pairs", headers=bearer("ingest")), 403)


def test_get_pairs_reports_learned_metrics(client, site):
    site.in_use = PairsStatus(0, learned=LearnedPairs(("yard",), 80, 66.5, 68.0))
    expected = {"cameras": ["yard"], "people": 80, "baseline_map": 66.5, "learned_map": 68.0}
    assert client.get("/v1/pairs", headers=bearer("read")).json()["learned"] == expected


def test_nothing_is_guessed_while_the_association_is_away(client, site):
    site.error = UnavailableError("The association deployment is away or overloaded.")
    assert "association" in refusal(client.get("/v1/pairs"), 503)


def test_readers_are_told_the_topology_and_what_is_distrusted(client, site):
    site.in_use = PairsStatus(0, topology=KNOWN, distrusted=(TRUE.cameras,))
    told = client.get("/v1/topology", headers=bearer("read")).json()
    assert told.pop("distrusted") == [["east", "north"]]
    assert Topology.model_validate(told) == KNOWN
