"""`reid-plugin search`: find a person by a photo."""

import argparse
import math
from contextlib import closing
from datetime import datetime
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from reid_plugin.cli.messages import say
from reid_plugin.errors import UserError
from reid_plugin.stores.actor import actor

if TYPE_CHECKING:
    from reid_plugin.api.matches import Matches
    from reid_plugin.config import SiteConfig
    from reid_plugin.records import Image
    from reid_plugin.site import Found, Query
    from reid_plugin.stores.contract import Store

SHOWN_VISITS = 5


def add_parser(commands: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = commands.add_parser(
        "search",
        help="find a person in a store by a photo",
        description="Tell who a photo shows, and where and when they were seen. The service can go on running. "
        "The search is audited, and changes nothing else.",
        epilog="A TIME is as in '2025-03-31 10:30', '31 March', 'yesterday 2pm' or '2 hours ago', in this machine's "
        "zone unless it names one. For footage without dates, it is a number of seconds.",
    )
    add = parser.add_argument
    add("image", type=Path, metavar="IMAGE", help="a whole snapshot or a crop: JPEG, PNG, WebP or BMP")
    add("--store", metavar="URL", help="redis://HOST:PORT or a SQLite file, such as a track run's store.sqlite")
    add("--config", type=Path, metavar="FILE", help="a site's settings, for its networks and its store")
    add("--model", type=Path, metavar="BUNDLE", help="the trained model that filled the store (default: none)")
    add("--seen-in", action="append", metavar="CAMERA", help="only people seen in this camera; may be repeated")
    add("--since", metavar="TIME", help="only people seen at or after this time")
    add("--until", metavar="TIME", help="only people seen at or before this time")
    add("--taken-by", metavar="CAMERA", help="the site's camera that took the photo, if one did")
    add("--crop", action=argparse.BooleanOptionalAction, help="whether it is cut to one person (default: find out)")
    add("--limit", type=int, metavar="N", help="list this many identities at most (default: 10)")
    add("--json", action="store_true", help="print what POST /v1/search would answer")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from reid_plugin.api.images import photo_bgr
    from reid_plugin.api.matches import audited_matches
    from reid_plugin.api.questions import Question
    from reid_plugin.cli.console import logging_to_user
    from reid_plugin.photos import read_photo
    from reid_plugin.stores.opening import open_store

    config, image_bgr = _config(options), photo_bgr(str(options.image), read_photo(options.image))
    with closing(open_store(config.store_url, create=False)) as store, logging_to_user():
        query = Question.of(
            limit=options.limit,
            crop=options.crop,
            camera=options.taken_by,
            seen_in=options.seen_in,
            since=_time_s("--since", options.since, store),
            until=_time_s("--until", options.until, store),
        ).query()
        matches = audited_matches(store, _look_for(image_bgr, query, config, store), query, actor())
    if options.json:
        print(matches.model_dump_json(indent=2))
        return
    if matches.message:
        say(matches.message)
    _show(matches, query)


def _config(options: argparse.Namespace) -> SiteConfig:
    from reid_plugin.config import SiteConfig
    from reid_plugin.config_file import load_config, site_store

    if not options.store and options.config is None:
        raise UserError("A search needs a store. Give --store URL, or a site's --config FILE.")
    config = load_config(options.config) if options.config else SiteConfig()
    store = options.store or site_store(config, options.config)
    return config.model_copy(update={"store": store, "model": options.model or config.model})


def _time_s(flag: str, text: str | None, store: Store) -> float | None:
    from reid_plugin.cli.times import read_time, shown_time
    from reid_plugin.config import MAX_OFFSET_S

    if text is None:
        return None
    try:
        time_s = read_time(text, datetime.now(), is_end=flag == "--until")
    except ValueError as error:
        raise UserError(f"{flag} {text!r} {error}.") from None
    if (end_s := store.head().end_s) and (time_s > MAX_OFFSET_S) != (end_s > MAX_OFFSET_S):
        fix = "has dates. Give a date and time" if end_s > MAX_OFFSET_S else "has no dates. Give a number of seconds"
        raise UserError(f"{flag} is {shown_time(time_s)}, but the store's footage {fix}, up to {shown_time(end_s)}.")
    return time_s


def _look_for(image_bgr: Image, query: Query, config: SiteConfig, store: Store) -> Found:
    from reid_plugin.live.search import look_for, rank_in
    from reid_plugin.site import ConflictError
    from reid_plugin.tracking.engine import Engine
    from reid_plugin.vision.describer import Describer, fingerprint
    from reid_plugin.vision.detector import Detector
    from reid_plugin.vision.store_embedder import resolve_embedder

    config = resolve_embedder(config, store.embedder())
    if store.embedder() not in (None, fingerprint(config)):
        raise UserError(
            f"The store {store.name} holds vectors of another embedder, bundle or head locator, with which this one's "
            "cannot be compared. Give the --model or the --config that filled it."
        )
    describer = Describer(config)
    by, load_detector = describer.comparison, cache(partial(Detector, config.detector, config.device))
    rank = partial(rank_in, Engine(store, head_weight=by.head_weight, metrics=by.metrics), by.metrics, config.cameras)
    try:
        return look_for(image_bgr, query, lambda image, size_px: load_detector()(image, size_px), describer, rank)
    except ConflictError as error:
        raise UserError(str(error)) from None


def _show(matches: Matches, query: Query) -> None:
    from reid_plugin.cli.times import shown_time

    wanted = query.wanted
    filters = [f"in {' or '.join(wanted.cameras)}"] if wanted.cameras else []
    limits_s = {"since": wanted.since_s, "until": wanted.until_s}
    filters += [f"{word} {shown_time(time_s)}" for word, time_s in limits_s.items() if math.isfinite(time_s)]
    among = f" among those seen {', '.join(filters)}" if filters else ""
    if matches.verdict == "match":
        print(f"Identity {matches.identity} matches{among}.")
    elif matches.verdict == "uncertain":
        print(f"Uncertain: identity {matches.items[0].identity} may match{among}.")
    else:
        print(f"Nobody matches{among}.")
    if matches.items:
        print("\nIdentity  Confidence  Seen")
    for match in matches.items:
        lines = [f"{each.camera}, {shown_time(each.start)} to {shown_time(each.end)}" for each in match.visits]
        if len(lines) > SHOWN_VISITS:
            lines[:-SHOWN_VISITS] = [f"({len(lines) - SHOWN_VISITS} earlier: see --json)"]
        print(f"{match.identity:8}  {match.confidence:10.2f}  " + f"\n{'':22}".join(lines))
