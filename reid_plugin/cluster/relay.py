"""Carries the workers' warnings to the driver's log, and keeps Ray's own notices off the terminal."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import ray
from ray._private import worker
from ray._private.utils import publish_error_to_driver

log = logging.getLogger(__name__)

MARK = "reid-plugin log record: "


class _Publisher(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        try:
            message = MARK + json.dumps([record.name, record.levelno, self.format(record)])
            publish_error_to_driver("reid_plugin", message, vars(worker.global_worker)["gcs_client"], ray.JobID.nil())
        except Exception:
            self.handleError(record)


def publish_warnings() -> None:
    """Runs at the start of each worker. The warnings also stay in the worker's own log file."""
    for handler in (_Publisher(), logging.StreamHandler()):
        handler.setLevel(logging.WARNING)
        logging.getLogger("reid_plugin").addHandler(handler)


@contextmanager
def receiving_warnings() -> Iterator[None]:
    """Logs what workers publish as if this process had logged it."""
    with patch.object(worker, "print_to_stdstream", _receive):
        yield


def _receive(notice: dict[str, Any], ignore_prefix: bool) -> None:
    for line in notice["lines"]:
        if line.startswith(MARK):
            name, level, message = json.loads(line.removeprefix(MARK))
            logging.getLogger(name).log(level, "%s", message)
        else:
            log.debug("Ray: %s", line)
