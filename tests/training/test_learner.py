import pytest
import torch

from reid_plugin.bundle import Origin
from reid_plugin.errors import UserError
from reid_plugin.training.learner import Learner
from reid_plugin.training.optimisation import Optimiser, for_training, rate_share
from reid_plugin.training.settings import LossConfig, ScheduleConfig
from reid_plugin.training.start import has_two_trunks, starting_model
from reid_plugin.vision.iranet.model import HeadGuidedAttention, IRANet, drop_top_rows
from reid_plugin.vision.iranet.saving import save_bundle
from reid_plugin.vision.osnet import load_osnet
from tests.training.tiny import TINY, drawn_batch


def learner(loss=None, **switches):
    torch.manual_seed(0)
    return Learner(IRANet(TINY.model_copy(update=switches)), 4, loss or LossConfig())


def test_the_mask_is_equation_8_with_its_softmax_over_the_body():
    attention, body, head = HeadGuidedAttention(8), torch.randn(1, 8, 4, 2), torch.randn(1, 8, 2, 2)
    places, queries = attention.c1(body)[0].flatten(1).T, attention.c2(head)[0].flatten(1).T
    shares = [[(place @ query).exp() / (places @ query).exp().sum() for query in queries] for place in places]
    assert torch.allclose(attention(body, head).flatten(), torch.stack([max(row) for row in shares]))


def test_the_most_active_third_of_the_rows_is_dropped():
    maps = torch.ones(2, 3, 6, 2)
    maps[0, :, [1, 4], 0], maps[1, :, [0, 5], 1] = 2, -2
    dropped = (drop_top_rows(maps) == 0).all(1).all(2)
    assert dropped.nonzero().tolist() == [[0, 1], [0, 4], [1, 0], [1, 5]]


@pytest.mark.parametrize(
    ("switches", "streams", "classifiers"),
    [
        ({}, {"body", "head", "fused", "mask"}, 13),
        ({"attention": False}, {"body", "head"}, 12),
        ({"head": False}, {"body"}, 7),
    ],
)
def test_each_ablation_trains_all_of_its_weights(switches, streams, classifiers):
    module = learner(**switches)
    terms = module(drawn_batch())
    sum(terms.values()).backward()
    assert (set(terms), len(module.classifiers)) == (streams, classifiers)
    assert [name for name, weights in module.named_parameters() if weights.requires_grad and weights.grad is None] == []


@pytest.mark.parametrize(("headed", "streams"), [([], 1), ([3], 1), ([1, 6], 4), ([0, 1], 4)])
def test_losses_that_need_a_head_skip_those_without(headed, streams):
    module = learner(LossConfig(mask_guidance=1))
    terms = module(drawn_batch(headed))
    assert len(terms) == streams
    assert all(term.isfinite() for term in terms.values())
    assert terms["body"] == module(drawn_batch())["body"]


@pytest.mark.parametrize("share", [True, False])
def test_the_trunks_share_weights_but_never_statistics(share):
    module = learner(LossConfig(share_trunk=share)).to(memory_format=torch.channels_last)
    module(drawn_batch())
    body, head = module.model.body.trunk, module.model.head.trunk
    assert {ours is theirs for ours, theirs in zip(body.parameters(), head.parameters(), strict=True)} == {share}
    assert has_two_trunks(module.model) != share
    assert not torch.equal(body[0].bn.running_mean, head[0].bn.running_mean)


@pytest.mark.parametrize("precision", ["f32", "bf16"])
def test_steps_lower_the_loss_and_the_guided_mask_finds_the_head(precision):
    schedule = ScheduleConfig(learning_rate=0.003, warm_up_share=0, classifier_boost=5)
    optimiser = Optimiser(learner(LossConfig(mask_guidance=1)), schedule, precision)
    first, *_, last = (optimiser.step(drawn_batch(), 0) for _ in range(5))
    assert [name for name in first if not last[name] < 0.8 * first[name]] == []


def test_the_fast_form_gives_the_same_gradients():
    gradients = []
    for module in (learner(), for_training(learner(), torch.device("cpu"))):
        sum(module.eval()(drawn_batch()).values()).backward()
        gradients.append({name: weights.grad for name, weights in module.named_parameters()})
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)


def test_the_rate_rises_and_then_falls_to_a_thousandth():
    shares = [rate_share(progress, 0.2) for progress in (0.1, 0.2, 0.6, 1)]
    assert shares == pytest.approx([0.5, 1, 0.5005, 0.001])


def test_a_new_model_starts_with_what_osnet_knows(shared):
    weights = shared("models/osnet_x0_25_msmt17.pt")
    model, osnet, pictures = starting_model(str(weights), TINY).eval(), load_osnet(weights), torch.randn(6, 3, 64, 32)
    with torch.no_grad():
        linear = osnet.fc[:2](model.body(pictures).maps.mean((2, 3)))
        assert torch.allclose(linear.relu(), osnet(pictures), atol=1e-4)
        for embedding in (model.body, model.head):
            ours, theirs = (torch.pdist(vectors) for vectors in (embedding(pictures).before["g"], linear))
            assert torch.allclose(ours / ours.sum(), theirs / theirs.sum(), atol=1e-4)
    with pytest.raises(UserError, match=r"Set model\.width to x0_25"):
        starting_model(str(weights), TINY.model_copy(update={"width": "x1_0"}))


def test_a_model_can_start_from_a_bundle_without_a_head(tmp_path):
    headless = TINY.model_copy(update={"head": False})
    trained, origin = IRANet(headless), Origin(dataset="csv", fold=0, people=2, pictures=4, epochs=1, start="")
    save_bundle(tmp_path, trained, headless, None, origin, "")
    model = starting_model(str(tmp_path), TINY)
    for embedding in (model.body, model.head):
        torch.testing.assert_close(embedding.state_dict(), trained.body.state_dict())
