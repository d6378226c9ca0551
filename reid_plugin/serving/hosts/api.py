"""The replica behind Serve's HTTP proxy."""

from functools import partial
from pathlib import Path

from starlette.types import ASGIApp

from reid_plugin.api.app import create_app
from reid_plugin.api.tokens import Tokens
from reid_plugin.config import SiteConfig
from reid_plugin.live.threads import Crew
from reid_plugin.serving.handles import Remote, RemoteSite
from reid_plugin.serving.hosts.host import Handle, check_crews
from reid_plugin.serving.roster import POLL_S, ConfigWatch, Roster
from reid_plugin.stores.opening import open_store
from reid_plugin.webhooks.courier import Courier

API_STORE_TIMEOUT_S = 2.0


class ApiHost:
    """It reads the store itself, so that it can answer, and say what is wrong, whichever other part is away.

    It also sends the webhooks, as no frame or tracklet of the site's cameras passes through it.
    """

    def __init__(self, config: SiteConfig, tokens: Tokens, roster: Roster, watch: Path | None, *owners: Handle) -> None:
        site = RemoteSite(list(map(Remote, owners)), roster)
        opener = partial(open_store, config.store_url, timeout_s=API_STORE_TIMEOUT_S)
        self._crew = Crew("the webhooks and the config's watch")
        couriers = [Courier(name, webhook, opener, self._crew) for name, webhook in config.webhooks.items()]
        self._app = create_app(site, opener, tokens, config.http, lambda: [courier.status for courier in couriers])
        if watch:
            self._crew.every(POLL_S, ConfigWatch(watch, roster).poll)

    def __serve_build_asgi_app__(self) -> ASGIApp:
        return self._app

    def check_health(self) -> None:
        check_crews(self._crew)

    def close(self) -> None:
        self._crew.stop()

    def __del__(self) -> None:
        self.close()
