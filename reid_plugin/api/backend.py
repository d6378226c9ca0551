"""The site and the store, as the routes reach them."""

import threading
from collections.abc import Callable
from typing import Annotated

from fastapi import Depends, Request

from reid_plugin.api.lanes import Lane, Recent
from reid_plugin.api.rates import RateLimit
from reid_plugin.api.views import Views
from reid_plugin.config import HttpConfig
from reid_plugin.errors import UserError
from reid_plugin.site import PairsStatus, Site, SiteStatus, UnavailableError, WebhookStatus
from reid_plugin.stores.contract import Store, StoreError, StoreReplacedError

HEALTH_MAX_AGE_S = 1.0
PROBE_TIMEOUT_S = 2.0
TIMEOUT_S = 10.0
ERASE_TIMEOUT_S = 60.0
MAX_STREAMS = 32
REQUESTS_PER_SEARCH = 40
SEARCH_BURST = 10

Webhooks = Callable[[], list[WebhookStatus]]


class Backend:
    def __init__(self, site: Site, open_store: Callable[[], Store], http: HttpConfig, webhooks: Webhooks) -> None:
        self.site, self.webhooks = site, webhooks
        self._open_store = open_store
        self._store: Store | None = None
        self._opening = threading.Lock()

        self.pushes = Lane("Ingest", threads=16, backlog=32, timeout_s=TIMEOUT_S)
        self.searches = Lane("Search", threads=2, backlog=SEARCH_BURST, timeout_s=2 * TIMEOUT_S)
        self.erasures = Lane("Erasure", threads=1, backlog=16, timeout_s=ERASE_TIMEOUT_S)
        self.corrections = Lane("Correcting", threads=1, backlog=16, timeout_s=ERASE_TIMEOUT_S)
        self.polls = Lane("The store", threads=2, backlog=MAX_STREAMS, timeout_s=TIMEOUT_S / 2)
        self._queries = Lane("The store", threads=4, backlog=32, timeout_s=TIMEOUT_S)
        self._probes = Lane("The store", threads=1, backlog=0, timeout_s=PROBE_TIMEOUT_S)
        self._pairs = Lane("The association", threads=2, backlog=16, timeout_s=TIMEOUT_S)
        self._statuses = Lane("The site", threads=4, backlog=64, timeout_s=TIMEOUT_S)

        self.store_problem = Recent(self._probe_store, HEALTH_MAX_AGE_S)
        self.site_is_well = Recent(self._probe_site, HEALTH_MAX_AGE_S)
        self.search_rate = RateLimit("searches", http.requests_per_second / REQUESTS_PER_SEARCH, SEARCH_BURST)
        self.open_streams = 0
        self.requests_per_second = http.requests_per_second
        self.views = Views(site)

    def use_store[T](self, work: Callable[[Store], T]) -> T:
        """Blocks. Opens the store, unless it is open and still the same."""
        try:
            return work(self._opened())
        except StoreReplacedError:
            self._store = None
            raise

    def _opened(self) -> Store:
        with self._opening:
            if self._store is None:
                try:
                    self._store = self._open_store()
                except UserError as error:
                    raise StoreError(str(error)) from None
            return self._store

    async def query[T](self, work: Callable[[Store], T]) -> T:
        return await self._queries.run(lambda: self.use_store(work))

    async def status(self) -> SiteStatus:
        return await self._statuses.run(self.site.status)

    async def pairs(self) -> PairsStatus:
        return await self._pairs.run(self.site.pairs)

    async def _probe_store(self) -> str | None:
        try:
            await self._probes.run(lambda: self.use_store(lambda store: store.head()))
        except (StoreError, UnavailableError) as error:
            return str(error)
        return None

    async def _probe_site(self) -> bool:
        try:
            return not (await self.status()).problems
        except UnavailableError:
            return False


async def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


Backed = Annotated[Backend, Depends(_backend)]
