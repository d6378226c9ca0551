"""Runs a network on OpenVINO, at the fastest precision that keeps its accuracy on this CPU."""

import hashlib
import json
import logging
import threading
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import openvino as ov
from filelock import FileLock

from reid_plugin.config import Precision
from reid_plugin.errors import UserError
from reid_plugin.records import Floats, Image
from reid_plugin.vision.runtime import Recipe, core_count
from reid_plugin.vision.weights import cache_folder, writing_cache

log = logging.getLogger(__name__)

CONVERSION_VERSION = 1
"""Raise it when `networks.py`, `samples.py` or `conversion.py` change what a converted network computes."""
CHECK_SAMPLES = 20
INT8_BACKENDS = ("yolo", "yolo-pose", "osnet", "iranet-body", "iranet-head")
"""Those for which `auto` tries int8. Quantising a transformer would add minutes to the first run."""


class CpuNetwork:
    """One picture runs on one core, which beats splitting it; callers fill the cores with threads."""

    def __init__(self, recipe: Recipe, precision: Precision) -> None:
        self._recipe = recipe
        self._core = ov.Core()
        self._compiled: dict[tuple[str, int, int], ov.CompiledModel] = {}
        self._compiling = threading.Lock()
        self._thread = threading.local()
        key = f"{CONVERSION_VERSION} {ov.get_version()} {recipe.digest} {recipe.size_wh}"
        self._folder = cache_folder() / "openvino" / f"{recipe.backend}-{_short_hash(key)}"
        self._has_bf16 = "BF16" in self._core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        if precision == "f16" or (precision == "bf16" and not self._has_bf16):
            raise UserError(f"This CPU does not run precision: {precision}. Use auto, int8 or f32.")
        self.precision: str = self._best_precision() if precision == "auto" else precision
        # OpenVINO's Python binding deadlocks when two threads make a process's first call at once.
        self(np.zeros((1, *recipe.size_wh[::-1], 3), np.uint8))
        if recipe.backend == "detr":
            self._release()  # It is never used at the samples' size, and each size holds 400 MB.

    def __call__(self, images_bgr: Image) -> Floats:
        return self._run(images_bgr, self.precision)

    def _run(self, images_bgr: Image, precision: str) -> Floats:
        _, height, width, _ = images_bgr.shape
        requests, key = vars(self._thread), f"{precision} {width} {height}"
        if key not in requests:
            requests[key] = self._compile(precision, width, height).create_infer_request()
        return np.concatenate([requests[key].infer([image[None]])[0] for image in images_bgr])

    def _compile(self, precision: str, width: int, height: int) -> ov.CompiledModel:
        with self._compiling:
            if (precision, width, height) not in self._compiled:
                path = self._model_file(precision == "int8", width, height)
                try:
                    model = self._core.read_model(path)
                except RuntimeError as error:
                    raise _damaged(path) from error
                model.reshape([1, height, width, 3])
                steps = ov.preprocess.PrePostProcessor(model)
                steps.input().tensor().set_element_type(ov.Type.u8)
                self._compiled[precision, width, height] = compile_for_cpu(self._core, steps.build(), precision)
            return self._compiled[precision, width, height]

    def _model_file(self, int8: bool, width: int, height: int) -> Path:
        size_wh = self._recipe.size_wh if self._recipe.any_size else (width, height)
        exact = self._folder / f"{size_wh[0]}x{size_wh[1]}-f32.xml"
        quantised = self._folder / f"{size_wh[0]}x{size_wh[1]}-int8.xml"

        def convert(path: Path) -> None:
            from reid_plugin.vision import conversion

            conversion.convert(self._recipe, size_wh, path)

        def quantise(path: Path) -> None:
            from reid_plugin.vision import conversion

            conversion.quantise(self._recipe, size_wh, exact, path)

        _make_once(exact, convert)
        return _make_once(quantised, quantise) if int8 else exact

    def _best_precision(self) -> str:
        def measure(path: Path) -> None:
            log.info("Preparing the %s network for this CPU. That is done once.", self._recipe.backend)
            path.write_text(json.dumps(self._try_precisions(), indent=2))

        cpu = self._core.get_property("CPU", "FULL_DEVICE_NAME") + str(self._has_bf16)
        path = _make_once(self._folder / f"trials-{_short_hash(cpu)}.json", measure)
        try:
            trials = json.loads(path.read_text())
        except (OSError, ValueError) as error:
            raise _damaged(path) from error
        accurate = [name for name, trial in trials.items() if trial["agreement"] >= self._recipe.min_agreement]
        return str(min(["f32", *accurate], key=lambda name: trials[name]["seconds"]))

    def _try_precisions(self) -> dict[str, dict[str, float]]:
        """Each precision's time per picture and agreement with f32, on samples that int8 was not calibrated on."""
        samples = np.stack(self._recipe.samples(CHECK_SAMPLES, self._recipe.size_wh, 1))
        outputs, trials = {}, {}
        offered = {"f32": True, "int8": self._recipe.backend in INT8_BACKENDS, "bf16": self._has_bf16}
        for precision in (name for name in offered if offered[name]):
            results, seconds = [], []
            for sample in samples:
                start = time.perf_counter()
                results.append(self._run(sample[None], precision))
                seconds.append(time.perf_counter() - start)
            outputs[precision] = np.concatenate(results)
            agreement = self._recipe.agreement(outputs["f32"], outputs[precision])
            trials[precision] = {"seconds": min(seconds), "agreement": agreement}
            self._release()
        return trials

    def _release(self) -> None:
        self._compiled.clear()
        vars(self._thread).clear()


def compile_for_cpu(core: ov.Core, model: ov.Model, precision: str) -> ov.CompiledModel:
    """Compile `model` with one single-threaded stream per core. Floating-point layers use bf16 only on request."""
    settings = {
        "INFERENCE_PRECISION_HINT": "bf16" if precision == "bf16" else "f32",
        "NUM_STREAMS": core_count(),
        "INFERENCE_NUM_THREADS": core_count(),
        "ENABLE_CPU_PINNING": False,
    }
    return core.compile_model(model, "CPU", settings)


def _make_once(path: Path, make: Callable[[Path], None]) -> Path:
    """Make a cached file unless another run has. A run that was killed halfway left no mark, and is done again."""
    done = path.with_suffix(".done")
    with writing_cache():
        if not done.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(path.with_suffix(".lock")):
                if not done.exists():
                    make(path)
                    done.touch()
    return path


def _damaged(path: Path) -> UserError:
    return UserError(f"The cached file {path} cannot be read. Delete {path.parent}, and it is made again.")


def _short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
