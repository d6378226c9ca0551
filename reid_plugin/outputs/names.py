"""What a user is told when a site's cameras are not those that its bundle was made for."""

from collections.abc import Collection, Iterable

from reid_plugin.metric.pairs import PairMetrics
from reid_plugin.records import folded_name
from reid_plugin.topology import Topology

MAX_LISTED = 30
NAME_ALIKE = (
    "name them alike: as NAME=SOURCE for track, by the config's keys under cameras, "
    "or with fit-pairs --camera DATASET_NAME=SITE_NAME"
)


def unknown_cameras(metrics: PairMetrics | None, site: Iterable[str]) -> list[str]:
    """A single metric, which has no cameras, suits all."""
    return [camera for camera in site if not metrics.knows(camera)] if metrics and metrics.cameras else []


def note_on_names(metrics: PairMetrics | None, site: Collection[str]) -> str | None:
    """None if there is nothing to put right."""
    if not metrics or not (unknown := unknown_cameras(metrics, site)):
        return None
    if len(unknown) == len(site):
        return (
            f"None of the site's cameras ({listed(site)}) is among the bundle's ({listed(metrics.cameras)}), so the "
            f"site's metric is used for all, and no pair's own. If they are the same cameras, {NAME_ALIKE}. "
            "If not, fit pairs on pictures from this site."
        )
    return (
        f"Some cameras ({listed(unknown)}) are new to the bundle, which knows others ({listed(metrics.cameras)}), so "
        f"the site's metric is used for their pairs. If it knows them by other names, {NAME_ALIKE}."
    )


def note_on_topology(topology: Topology, site: Collection[str]) -> str | None:
    """A site may use only some of a topology's cameras, but without two of them it gains nothing."""
    known = set(map(folded_name, topology.cameras))
    if not known or len(site) < 2 or len(known.intersection(map(folded_name, site))) >= 2:
        return None
    return (
        f"The topology is for the cameras {listed(topology.cameras)}, and the site has {listed(site)}, so it is not "
        "used. If they are the same cameras, name them alike: as NAME=SOURCE, or by the config's keys under cameras."
    )


def listed(cameras: Collection[str]) -> str:
    shown = ", ".join(map(repr, sorted(cameras, key=folded_name)[:MAX_LISTED]))
    return shown + (f" and {len(cameras) - MAX_LISTED} more" if len(cameras) > MAX_LISTED else "")
