"""The replicas of the detector, the head locator and the embedder.

Each loads the bundle that is in use now, as the one that the service started with may be gone.
"""

from types import SimpleNamespace

from reid_plugin.config import HeadConfig, SiteConfig
from reid_plugin.live.networks import load_detector, load_embedder, load_locator
from reid_plugin.serving.hosts.host import Host
from reid_plugin.serving.roster import Roster
from reid_plugin.vision.describer import check_fingerprint


class DetectorHost(Host):
    def __init__(self, config: SiteConfig, roster: Roster) -> None:
        super().__init__()
        self.part = SimpleNamespace(run=load_detector(roster.in_use.read().over(config)))


class HeadHost(Host):
    def __init__(self, config: SiteConfig, roster: Roster, heads: HeadConfig, expected: str) -> None:
        super().__init__()
        self.part = SimpleNamespace(run=load_locator(heads, config.device))
        check_fingerprint(roster.in_use.read().over(config), expected)


class EmbedderHost(Host):
    def __init__(self, config: SiteConfig, roster: Roster, expected: str) -> None:
        super().__init__()
        config = roster.in_use.read().over(config)
        self.part = SimpleNamespace(run=load_embedder(config))
        check_fingerprint(config, expected)
