"""Trains IRANet's ablations at one small budget, and prints the rows of its paper's Table 4 for each protocol.

    python -m benchmarks.ablations DATASET ROOT OUT [--epochs N] [--only NAME ...] [--large]

Three trainings give the seven rows, as a row without a stream is a trained model that is compared by the other alone.
Bundles and scores that OUT already holds are kept, so runs with different --only can share it.
--large is for a GPU: the paper's width, and training without Ray.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import yaml

COMMAND = [sys.executable, "-m", "reid_plugin"]
RECIPE = Path(__file__).parents[1] / "configs/iranet_cpu.yaml"
SMALLER = {"body_height_px": 128, "body_width_px": 64, "head_weight": 0.5}
LARGE = {"width": "x1_0", "body_height_px": 256, "body_width_px": 128, "head_px": 64}
TRAININGS = {"baseline": {"head": False}, "no-attention": {"attention": False}, "full": {}}
ROWS = {
    "Baseline": ("baseline", None),
    "w/o Body&HGA": ("no-attention", "head"),
    "w/o Body": ("full", "head"),
    "w/o Head&HGA": ("no-attention", "body"),
    "w/o Head": ("full", "body"),
    "w/o HGA": ("no-attention", "both"),
    "IRANet": ("full", "both"),
}


def scores(name: str, options: argparse.Namespace) -> dict:
    bundle, data = options.out / name, ["--dataset", options.dataset, "--root", options.root]
    config, scored = bundle.with_suffix(".yaml"), bundle.with_suffix(".json")
    if not bundle.exists():
        recipe = yaml.safe_load(RECIPE.read_bytes())
        recipe["model"] |= SMALLER | TRAININGS[name]
        recipe["loss"]["share_trunk"] = True
        recipe["schedule"] |= {"epochs": options.epochs, "learning_rate": 0.0006, "warm_up_share": 0.1}
        if options.large:
            recipe["weights"] = "osnet_x1_0_msmt17"
            recipe["model"] |= LARGE
            recipe["batch"]["people"] = 16
        config.write_text(yaml.safe_dump(recipe | {"run": {"workers": 1, "threads": 1, "evaluate_every": 0}}))
        train = [sys.executable, "-m", "benchmarks.without_ray"] if options.large else [*COMMAND, "train"]
        subprocess.run([*train, config, *data, "--out", bundle], check=True)
    if not scored.exists():
        asked = [*COMMAND, "eval", "retrieval", *data, "--model", bundle, "--no-mirror", "--json"]
        scored.write_bytes(subprocess.check_output(asked))
    return json.loads(scored.read_bytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("dataset")
    parser.add_argument("root")
    parser.add_argument("out", type=Path)
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--only", nargs="+", choices=TRAININGS, default=TRAININGS)
    parser.add_argument("--large", action="store_true")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    found = {name: scores(name, options) for name in options.only}
    for row, (name, compared) in ROWS.items():
        for protocol, figures in found.get(name, {}).get("protocols", {}).items():
            each = figures[compared] if compared else figures
            print(f"{row:14} {protocol:16} rank-1 {each['rank1']:5.1f}  mAP {each['map']:5.1f}")
    if "full" in found:
        print("The head's shares:", found["full"]["head_share"])


if __name__ == "__main__":
    main()
