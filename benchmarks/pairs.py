"""Describes a data set once, and scores it by cosine, jirw and auto as `eval retrieval` does.

    python -m benchmarks.pairs DATASET ROOT [--model BUNDLE] [--fold N] [--no-open-set]

Nothing is mirrored, and a bundle's own pair metrics are not used. Cosine and auto also get the open-set F1.
"""

import argparse
from pathlib import Path
from statistics import fmean

from reid_plugin.cli.console import progress_bars
from reid_plugin.datasets.loading import load_dataset
from reid_plugin.evaluation.retrieval.described import describe
from reid_plugin.evaluation.retrieval.job import score
from reid_plugin.evaluation.retrieval.results import Results, as_text
from reid_plugin.evaluation.retrieval.settings import Settings


def report(results: Results) -> str:
    lines = [as_text(results)]
    if results.fits:
        lines.append(f"One fit took {fmean(fit.seconds for fit in results.fits):.2f} s. False matches in percent:")
    lines += [f"  {' and '.join(each.cameras or ['all']):24}{each.percent:6.2f}" for each in results.false_matches]
    return "\n".join([*lines, *results.notes, ""])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("dataset")
    parser.add_argument("root", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--fold", type=int)
    parser.add_argument("--open-set", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    settings = Settings(options.model, "auto", fold=options.fold, open_set=options.open_set)
    with progress_bars(unit="") as progress:
        described = describe(load_dataset(options.dataset, options.root), settings, progress)
    for metric in ("cosine", "jirw", "auto"):
        with progress_bars(unit="") as progress:
            results = score(described, metric, progress, open_set=options.open_set and metric != "jirw")
        print(report(results), flush=True)


if __name__ == "__main__":
    main()
