"""`reid-plugin eval`: scores results against labelled truth."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from reid_plugin.cli.messages import say

RETRIEVAL_PAGE = "retrieval.html"
TRACKS_REPORT = """\
IDF1          {idf1:5.1f}  (IDP {idp:.1f}, IDR {idr:.1f})
HOTA          {hota:5.1f}  (DetA {deta:.1f}, AssA {assa:.1f})
Ceiling       {ceiling:5.1f}  IDF1 if every identity were right
Mixed         {mixed:5.1f}  % of matched boxes under another person's identity
False merges  {false_merges:5}
Splits        {splits:5}
People        {people:5}
Identities    {identities:5}"""


def add_parser(commands: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = commands.add_parser("eval", help="score results against labelled truth")
    kinds = parser.add_subparsers(title="what to score", metavar="KIND", required=True)

    tracks = kinds.add_parser(
        "tracks",
        help="IDF1, HOTA, false merges and splits",
        description="Score tracks, all cameras together. Each file is MOTChallenge text, or a CSV with the columns "
        "camera, frame, identity, x1, y1, x2, y2.",
    )
    tracks.add_argument("truth", type=Path, metavar="TRUTH", help="the labelled boxes")
    tracks.add_argument("tracks", type=Path, metavar="TRACKS", help="the boxes to score, such as run/tracks.csv")
    tracks.add_argument("--column", default="identity", help="the column of TRACKS to score, such as live_identity")
    tracks.add_argument("--mot20", action="store_true", help="treat class 6 of TRUTH as a distractor, as MOT20 does")
    tracks.add_argument("--json", action="store_true", help="print one JSON object")
    tracks.set_defaults(run=run_tracks)

    retrieval = kinds.add_parser(
        "retrieval",
        help="CMC, mAP and open-set F1 on a data set of person crops",
        description="Rank a data set's gallery for each of its queries, and score the rankings under its protocols.",
    )
    option = retrieval.add_argument
    option("--dataset", required=True, metavar="NAME", help="such as market1501 or viper; folders or csv for your own")
    option("--root", type=Path, required=True, metavar="PATH", help="the data set's folder, or the CSV file")
    option("--fold", type=int, metavar="N", help="only this one of VIPeR's or iLIDS's ten splits, from 0")
    either = retrieval.add_mutually_exclusive_group().add_argument
    either("--model", type=Path, metavar="BUNDLE", help="a bundle from train or fit-pairs")
    either("--weights", metavar="NAME", help="an embedder's weights (default: those that track and serve use)")
    option(
        "--metric",
        choices=["cosine", "jirw", "auto", "bundle"],
        help="jirw and auto are fitted on the training split (default: the bundle's pair metrics, or else cosine)",
    )
    option("--open-set", action="store_true", help="also send the test tracklets through the engine, and give its F1")
    option("--compare", choices=["both", "body", "head"], help="which vectors are compared (default: the bundle's)")
    option(
        "--mirror",
        action=argparse.BooleanOptionalAction,
        help="add each mirrored picture's vectors, at twice the cost (default: for an IRANet ranked by cosine)",
    )
    option("--device", choices=["auto", "cpu", "cuda"], default="auto", help="where the networks run")
    option("--precision", choices=["f32", "bf16", "f16", "int8", "auto"], default="f32", help="(default: f32)")
    option("--json", action="store_true", help="print one JSON object")
    option("--out", type=Path, metavar="DIR", help=f"write {RETRIEVAL_PAGE} here, with matches and attention maps")
    retrieval.set_defaults(run=run_retrieval)


def run_tracks(options: argparse.Namespace) -> None:
    from reid_plugin.evaluation.tracks import score_tracks

    scores = score_tracks(options.truth, options.tracks, options.column, mot20=options.mot20)
    for warning in scores.warnings:
        say(f"warning: {warning}")
    rounded = {name: round(value, 1) if isinstance(value, float) else value for name, value in asdict(scores).items()}
    print(json.dumps(rounded) if options.json else TRACKS_REPORT.format(**rounded))


def run_retrieval(options: argparse.Namespace) -> None:
    from reid_plugin.cli.console import progress_bars
    from reid_plugin.config import DEFAULT_EMBEDDER_WEIGHTS
    from reid_plugin.datasets.loading import load_dataset
    from reid_plugin.evaluation.retrieval.job import evaluate
    from reid_plugin.evaluation.retrieval.page import write_retrieval_page
    from reid_plugin.evaluation.retrieval.results import as_json, as_text
    from reid_plugin.evaluation.retrieval.settings import Settings
    from reid_plugin.outputs.folder import writing_to

    dataset = load_dataset(options.dataset, options.root)
    if options.out:
        with writing_to(options.out):
            options.out.mkdir(parents=True, exist_ok=True)
    settings = Settings(
        options.model,
        options.metric,
        options.compare,
        options.mirror,
        options.device,
        options.precision,
        options.weights or DEFAULT_EMBEDDER_WEIGHTS,
        options.fold,
        options.open_set,
    )
    with progress_bars(unit="") as progress:
        results = evaluate(dataset, settings, progress)
    for note in results.notes:
        say(note)
    print(json.dumps(as_json(results)) if options.json else as_text(results))
    if options.out:
        with writing_to(options.out):
            write_retrieval_page(results, options.out / RETRIEVAL_PAGE)
        say(f"Open {options.out / RETRIEVAL_PAGE}")
