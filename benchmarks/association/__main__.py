"""Scores association on Market-1501 and on labeled scenes. Detections and embeddings are computed once and cached.

    python -m benchmarks.association --market ROOT --tool market_site.py --cache DIRECTORY CASE...

A case is the directory of a labeled scene, or one of: site, tracklets, start, windows, office, passers, strangers,
search.
Delete the cache after a change to the detector, the embedder or the single-camera tracker.
"""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.association.cases import CASES
from benchmarks.association.market import MarketSite
from benchmarks.association.scenes import score_scene
from reid_plugin.config import DEFAULT_EMBEDDER_WEIGHTS
from reid_plugin.tracking.association.params import DEFAULT_PARAMS, AssociationParams


def set_param(params: AssociationParams, assignment: str) -> AssociationParams:
    """Return `params` with an assignment such as `prior.max_odds=3`."""
    path, _, text = assignment.partition("=")
    group_name, name = path.split(".")
    group = getattr(params, group_name)
    return replace(params, **{group_name: replace(group, **{name: type(getattr(group, name))(float(text))})})


def list_variations(params: AssociationParams) -> Iterator[str]:
    """Yield assignments that halve and double each numeric parameter."""
    for group_name, values in asdict(params).items():
        for name, value in values.items() if isinstance(values, dict) else ():
            if isinstance(value, int | float):
                yield from (f"{group_name}.{name}={value * factor:g}" for factor in (0.5, 2))


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("cases", nargs="+")
    parser.add_argument("--market", type=Path, help="Market-1501's directory")
    parser.add_argument("--tool", type=Path, help="market_site.py, which builds and scores the site's tracks")
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--split", choices=("train", "test"), default="train", help="tune on train only")
    parser.add_argument("--weights", default=DEFAULT_EMBEDDER_WEIGHTS)
    parser.add_argument("--set", action="append", help="a run with changed parameters: prior.max_odds=3,...")
    parser.add_argument("--sensitivity", action="store_true", help="also halve and double each parameter")
    options = parser.parse_args()
    if options.tool:
        sys.path.append(str(options.tool.parent))
    site = MarketSite(options.market, options.split, options.weights, options.cache)
    for variation in [*(options.set or [""]), *(list_variations(DEFAULT_PARAMS) if options.sensitivity else ())]:
        params = DEFAULT_PARAMS
        for assignment in filter(None, variation.split(",")):
            params = set_param(params, assignment)
        print(variation or "defaults")
        for case in options.cases:
            if case in CASES:
                scores = CASES[case](site, params)
            else:
                scores = score_scene(Path(case), options.weights, options.cache, params)
            print(
                f"  {Path(case).name:16}",
                *(f"{name} {round(value, 1):g} " for name, value in scores.items()),
                flush=True,
            )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
