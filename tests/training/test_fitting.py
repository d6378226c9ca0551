"""One worker, without Ray."""

import numpy as np
import pytest
import torch
from torch import distributed

from reid_plugin.config_file import load_settings
from reid_plugin.training.fitting import Fitting, save_start
from reid_plugin.training.learner import Learner
from reid_plugin.training.plan import make_plan
from reid_plugin.training.settings import TrainingConfig
from reid_plugin.training.start import starting_model


@pytest.fixture
def alone(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    distributed.init_process_group("gloo", (tmp_path / "meeting").as_uri(), rank=0, world_size=1)
    yield
    distributed.destroy_process_group()


def test_a_checkpoint_goes_on_exactly_as_the_unbroken_run_does(people, tmp_path, alone):
    plan, checkpoint = make_plan(load_settings(TrainingConfig, people)), tmp_path / "state.pt"
    boxes = np.tile([0.3, 0, 0.7, 0.2], (len(plan.labels), 1))
    boxes[::3] = np.nan
    save_start(
        Learner(starting_model(plan.config.weights, plan.config.model), plan.people, plan.config.loss), checkpoint
    )
    unbroken = Fitting(plan, boxes, checkpoint, torch.device("cpu"))
    unbroken.run_epoch(float)
    unbroken.save(checkpoint)
    resumed = Fitting(plan, boxes, checkpoint, torch.device("cpu"))
    assert resumed.run_epoch(float)["loss/body"] == unbroken.run_epoch(float)["loss/body"]
    torch.testing.assert_close(resumed.learner.state_dict(), unbroken.learner.state_dict(), atol=0, rtol=0)
    assert resumed.scores()["rank1/standard"] == unbroken.scores()["rank1/standard"]
