"""Runs Intel's `person-reidentification-retail` models, which are published as OpenVINO IR, on the CPU."""

import threading
from pathlib import Path

import numpy as np
import openvino as ov

from reid_plugin.errors import UserError
from reid_plugin.records import Floats, Image
from reid_plugin.vision.cpu import compile_for_cpu


class IntelNetwork:
    """An IR model that takes one BGR crop with values from 0 to 255. Thread-safe; each crop runs on one core.

    It always runs in f32, so that all hosts compute the same embeddings. int8 lowers its accuracy and is barely faster.
    """

    runtime = "OpenVINO f32"

    def __init__(self, xml_path: Path, size_wh: tuple[int, int]) -> None:
        """Load `xml_path` and the `.bin` file beside it.

        Raises:
            UserError: The files are not an IR model with one input of `size_wh` and one output.
        """
        core = ov.Core()
        width, height = size_wh
        advice = "Replace both files, or name other weights."
        try:
            model = core.read_model(xml_path)
        except RuntimeError as error:
            raise UserError(f"{xml_path} and its .bin file are not a valid OpenVINO IR model. {advice}") from error
        expected_shape = ov.PartialShape([1, 3, height, width])
        if [port.partial_shape for port in model.inputs] != [expected_shape] or len(model.outputs) != 1:
            raise UserError(f"{xml_path} is not an embedder with input shape {expected_shape} and one output. {advice}")
        preprocessor = ov.preprocess.PrePostProcessor(model)
        preprocessor.input().tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
        preprocessor.input().model().set_layout(ov.Layout("NCHW"))
        self._compiled_model = compile_for_cpu(core, preprocessor.build(), "f32")
        self._thread_state = threading.local()
        # OpenVINO's Python binding deadlocks when two threads make a process's first call at once.
        self(np.zeros((1, height, width, 3), np.uint8))

    def __call__(self, crops_bgr: Image) -> Floats:
        """Return (n, dimensions) unnormalized embeddings for (n, height, width, 3) uint8 crops."""
        if not hasattr(self._thread_state, "request"):
            self._thread_state.request = self._compiled_model.create_infer_request()
        return np.stack([self._thread_state.request.infer([crop[None]])[0].ravel() for crop in crops_bgr])
