"""Keeps an association's pair metrics in line with the config's `model`, beside the work of matching."""

import logging
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from reid_plugin.bundle import Manifest, StockManifest, read_bundle
from reid_plugin.config import SiteConfig
from reid_plugin.errors import UserError
from reid_plugin.live.association import Association
from reid_plugin.live.pairs import Loaded, PairsInUse
from reid_plugin.serving.roster import POLL_S, Choice, Roster, Settling, file_stamp
from reid_plugin.vision.describer import check_fingerprint, comparison, fingerprint
from reid_plugin.vision.store_embedder import resolve_embedder

log = logging.getLogger(__name__)


def start_association(config: SiteConfig, roster: Roster, expected: str) -> Association:
    """With the metrics that were in use. `expected` is the fingerprint of the running networks."""
    try:
        check_fingerprint(roster.in_use.read().over(config), expected)
    except UserError as error:
        # That bundle has gone before the swap to its successor, and nobody else would make the swap.
        successor = _resolve_choice(roster.wanted.read(), config, expected)
        try:
            check_fingerprint(successor.over(config), expected)
        except UserError:
            raise error from None
        roster.in_use.write(successor)
    pairs = PairsInUse(_load(roster.in_use.read(), config))
    pairs.arrange(roster.read())
    association = Association(
        config.store_url, expected, config.retention_hours, pairs, keeps_learning=config.keep_learning
    )
    association.crew.every(POLL_S, ModelWatch(config, roster, expected, association).poll)
    return association


class ModelWatch:
    """It runs where an association does, so what it accepts is known to load there."""

    def __init__(self, config: SiteConfig, roster: Roster, expected: str, association: Association) -> None:
        self._config, self._roster, self._expected = config, roster, expected
        self._association, self._pairs = association, association.in_use
        self._settling = Settling()

    def poll(self) -> None:
        wanted = self._roster.wanted.read()
        choice = wanted.pinned()
        if self._settling.has_changed((wanted.time_s, choice.model, _stamps(choice.model))):
            try:
                self._take(_resolve_choice(choice, self._config, self._expected))
                self._pairs.refusal = None
            except UserError as error:
                self._pairs.refusal = str(error)
                log.warning("%s The pair metrics stay as they were.", error)
        self._pairs.arrange(self._roster.read())

    def _take(self, choice: Choice) -> None:
        config, before = choice.over(self._config), self._pairs.loaded
        if fingerprint(config) != self._expected:
            raise UserError(
                f"{config.model or config.embedder.weights} has other networks or another head locator than the "
                "running service, so its vectors cannot be compared with the stored ones. Fit pairs for the running "
                "networks, or restart the service with a new store."
            )
        if (choice.model, _manifest(choice.model)) == (before.bundle, before.manifest):
            return
        loaded = _load(choice, self._config)
        self._association.swap(loaded)
        self._roster.in_use.write(choice)
        if loaded.digest:
            log.warning("The pair metrics of %s are now in use.", loaded.bundle)
        else:
            log.warning("%s is now in use, without pair metrics.", config.model or config.embedder.weights)


def _resolve_choice(choice: Choice, config: SiteConfig, expected: str) -> Choice:
    """Pin `choice`, and keep the running embedder if the config file names none and OSNet is running."""
    resolved_config = resolve_embedder(choice.over(config), expected)
    return replace(choice.pinned(), embedder=resolved_config.embedder)


def _load(choice: Choice, config: SiteConfig) -> Loaded:
    return Loaded(choice.model, _manifest(choice.model), comparison(choice.over(config)), choice.time_s)


def _manifest(folder: Path | None) -> Manifest | StockManifest | None:
    return read_bundle(folder).manifest if folder else None


def _stamps(folder: Path | None) -> object:
    """They change while a bundle is copied into place, or mended."""
    with suppress(OSError):
        return folder and {path.name: file_stamp(path) for path in folder.iterdir()}
    return None
