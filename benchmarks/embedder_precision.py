"""Compares int8 with f32 for one of Intel's embedders, on VIPeR's first 200 people and one thread."""

import argparse
import time
from collections.abc import Sequence
from pathlib import Path

import cv2
import nncf
import numpy as np
import openvino as ov

from reid_plugin.config import DEFAULT_EMBEDDER_WEIGHTS
from reid_plugin.metric.vectors import unit
from reid_plugin.records import Floats, Image
from reid_plugin.vision.conversion import CALIBRATION_SAMPLES
from reid_plugin.vision.embedder import CROP_SIZES_WH
from reid_plugin.vision.samples import sample_crops
from reid_plugin.vision.weights import find_weights

PERSON_COUNT = 200
SIZE_WH = CROP_SIZES_WH["intel"]


def build_input(crop_bgr: Image) -> Floats:
    return cv2.resize(crop_bgr, SIZE_WH).transpose(2, 0, 1)[None].astype(np.float32)


def compute_embeddings(model: ov.Model, inputs: Sequence[Floats]) -> tuple[Floats, float]:
    """Return the unit-length embeddings and the median inference time in milliseconds."""
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False}
    request = ov.Core().compile_model(model, "CPU", settings).create_infer_request()
    embeddings, durations_s = [], []
    for tensor in inputs:
        start_s = time.perf_counter()
        embeddings.append(request.infer([tensor])[0].ravel())
        durations_s.append(time.perf_counter() - start_s)
    return unit(np.array(embeddings)), 1000 * float(np.median(durations_s))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("viper_directory", type=Path)
    parser.add_argument("--weights", default=DEFAULT_EMBEDDER_WEIGHTS)
    options = parser.parse_args()
    inputs = [
        build_input(cv2.imread(path))
        for camera in ("cam_a", "cam_b")
        for path in sorted((options.viper_directory / camera).iterdir())[:PERSON_COUNT]
    ]
    model = ov.Core().read_model(find_weights(options.weights))
    calibration = nncf.Dataset([build_input(crop) for crop in sample_crops(CALIBRATION_SAMPLES, SIZE_WH, 0)])
    quantized = nncf.quantize(model, calibration, preset=nncf.QuantizationPreset.MIXED, subset_size=CALIBRATION_SAMPLES)
    results = {"f32": compute_embeddings(model, inputs), "int8": compute_embeddings(quantized, inputs)}
    reference = results["f32"][0]
    mean = reference.mean(axis=0)
    print("| Precision | ms a crop | Agreement with f32: mean; worst | Rank-1 |\n|---|---|---|---|")
    for precision, (embeddings, median_ms) in results.items():
        agreement = (unit(embeddings - mean) * unit(reference - mean)).sum(axis=1)
        nearest = (embeddings[:PERSON_COUNT] @ embeddings[PERSON_COUNT:].T).argmax(axis=1)
        rank1 = 100 * np.mean(nearest == np.arange(PERSON_COUNT))
        print(f"| {precision} | {median_ms:.1f} | {agreement.mean():.3f}; {agreement.min():.3f} | {rank1:.1f} |")


if __name__ == "__main__":
    main()
