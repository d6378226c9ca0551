"""A replica that owns cameras."""

from contextlib import suppress
from functools import partial

from reid_plugin.config import SiteConfig
from reid_plugin.live.cameras import Cameras
from reid_plugin.live.networks import load_detector, load_embedder, load_locator
from reid_plugin.live.stage import Stage
from reid_plugin.live.threads import Crew
from reid_plugin.serving.handles import Remote, RemoteAssociation
from reid_plugin.serving.hosts.host import Handle, Host, check_crews
from reid_plugin.serving.roster import POLL_S, Roster
from reid_plugin.serving.swapping import start_association
from reid_plugin.site import UnavailableError
from reid_plugin.vision.describer import site_heads

DETECTOR_LINGER_S = 0.04
"""The cameras' frames are picked at the same instants, so one frame's time gathers them all into one call."""
LINGER_S = 0.005


class CamerasHost(Host):
    """Given no handles, it is the fused layout, and runs the other stages itself."""

    def __init__(self, config: SiteConfig, roster: Roster, expected: str, number: int, *handles: Handle) -> None:
        super().__init__()
        self._roster, self._number, self._crew = roster, number, Crew("the roster")
        self._unready = list(map(Remote, handles))
        self._association = None if handles else start_association(config, roster, expected)
        if self._association:
            config = roster.in_use.read().over(config)
            heads = site_heads(config)
            self.part = Cameras(
                config.detector,
                Stage("detector", load_detector(config)),
                Stage("head", load_locator(heads, config.device)) if heads else None,
                Stage("embedder", load_embedder(config)),
                self._association,
            )
        else:
            detector, *head, embedder, association = self._unready
            self.part = Cameras(
                config.detector,
                Stage("detector", partial(detector, "run"), config.serving.detector.replicas + 1, DETECTOR_LINGER_S),
                Stage("head", partial(head[0], "run"), config.serving.head.replicas + 1, LINGER_S) if head else None,
                Stage("embedder", partial(embedder, "run"), config.serving.embedder.replicas + 1, LINGER_S),
                RemoteAssociation(association),
                number,
                LINGER_S,
            )
            self._unready.pop()  # The outbox holds the tracklets until the association is there.
        self._crew.every(POLL_S, self._arrange)

    def check_health(self) -> None:
        check_crews(self._crew, *self.part.crews(), *([self._association.crew] if self._association else []))

    def close(self) -> None:
        if not self._crew.stopping.is_set():
            self._crew.stop()
            self.part.close()
            if self._association:
                self._association.close()

    def __del__(self) -> None:
        self.close()

    def _arrange(self) -> None:
        with suppress(UnavailableError):
            # A file plays once, so its start must not be lost on networks that are still loading.
            while self._unready:
                self._unready[-1]("run", [])
                self._unready.pop()
            posts = self._roster.read()
            self.part.arrange({name: camera for name, (owner, camera) in posts.items() if owner == self._number}, posts)
