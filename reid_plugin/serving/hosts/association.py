"""A replica that decides who is who. It holds everybody, and follows any others through the store."""

from reid_plugin.config import SiteConfig
from reid_plugin.serving.hosts.host import Host, check_crews
from reid_plugin.serving.roster import Roster
from reid_plugin.serving.swapping import start_association


class AssociationHost(Host):
    def __init__(self, config: SiteConfig, roster: Roster, expected: str) -> None:
        super().__init__()
        self.part = start_association(config, roster, expected)

    def check_health(self) -> None:
        check_crews(self.part.crew)

    def __del__(self) -> None:
        self.part.close()
