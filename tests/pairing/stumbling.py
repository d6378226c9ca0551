"""The command, but the first worker to get the last pair dies. Each pair that is begun adds a line to a file."""

import os
import sys
from pathlib import Path
from unittest.mock import patch

from reid_plugin.cli import main
from reid_plugin.metric.fitting import fit_metrics


def stumbling(begun, spread):
    def spread_badly(function, jobs):
        def attempt(numbered):
            number, job = numbered
            with begun.open("a") as file:
                print(number, file=file)
            if number == len(jobs) - 1 and begun.read_text().split().count(str(number)) == 1:
                os._exit(1)
            return function(job)

        return spread(attempt, list(enumerate(jobs)))

    return spread_badly


def fit(samples, method, spread, on_step):
    return fit_metrics(samples, method, stumbling(Path(sys.argv[1]), spread), on_step)


if __name__ == "__main__":
    with patch("reid_plugin.pairing.job.fit_metrics", fit):
        sys.exit(main(sys.argv[2:]))
