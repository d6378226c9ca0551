from functools import partial

import pytest

from reid_plugin.config import CameraConfig, SiteConfig
from reid_plugin.doctor.finding import attempt
from reid_plugin.doctor.pairs import check_pairs
from tests.fitted import pairs_bundle


@pytest.mark.parametrize(
    ("fitted_for", "site", "is_ok", "words"),
    [
        (("Lobby", "yard"), ("lobby", "YARD"), True, "cameras 2"),
        (("Lobby", "yard"), (), True, "cameras 2"),
        (("Lobby", "yard"), ("lobby", "gate"), True, "('gate') are new to the bundle"),
        (("Lobby", "yard"), ("a", "b"), False, "('a', 'b') is among the bundle's ('Lobby', 'yard')"),
        (("Lobby", "yard"), map(str, range(100)), False, "and 70 more"),
        ((), ("a", "b"), True, "one metric for any cameras"),
    ],
)
def test_it_fails_only_if_the_bundle_knows_none_of_the_cameras(write, tmp_path, fitted_for, site, is_ok, words):
    model = pairs_bundle(tmp_path / "bundle", write("weights.pt", "Never run."), *fitted_for)
    config = SiteConfig(model=model, cameras=dict.fromkeys(site, CameraConfig()))
    finding = attempt("pairs", partial(check_pairs, config))
    assert finding.is_ok == is_ok
    assert words in finding.detail
