import math

import pytest
import torch

from reid_plugin.training.losses import identification, mask_guidance, multi_similarity


def literal_multi_similarity(vectors, labels):
    total = 0
    for i, anchor in enumerate(vectors):
        cosines = [float(torch.cosine_similarity(anchor, other, dim=0)) for other in vectors]
        positives = [cosine for j, cosine in enumerate(cosines) if j != i and labels[j] == labels[i]]
        negatives = [cosine for j, cosine in enumerate(cosines) if labels[j] != labels[i]]
        if positives and negatives:
            hard_positives = [cosine for cosine in positives if cosine - 0.7 < max(negatives)]
            hard_negatives = [cosine for cosine in negatives if cosine + 0.7 > min(positives)]
            total += math.log(1 + sum(math.exp(-2 * (cosine - 0.5)) for cosine in hard_positives)) / 2
            total += math.log(1 + sum(math.exp(40 * (cosine - 0.5)) for cosine in hard_negatives)) / 40
    return total / len(vectors)


@pytest.mark.parametrize("labels", [[0, 0, 0, 1, 1, 1, 2, 2], [0, 0, 1, 2, 3, 3, 3, 4], [0] * 8])
@pytest.mark.parametrize("noise", [0.2, 1, 5])
def test_multi_similarity_equals_its_literal_formula(labels, noise):
    torch.manual_seed(0)
    labels = torch.tensor(labels)
    vectors = (torch.randn(5, 6)[labels] + noise * torch.randn(8, 6)).requires_grad_()
    loss = multi_similarity(vectors, labels)
    loss.backward()
    assert loss.item() == pytest.approx(literal_multi_similarity(vectors.detach(), labels), abs=1e-5)
    assert vectors.grad.isfinite().all()


def test_multi_similarity_keeps_its_precision_under_autocast():
    vectors, labels = torch.rand(8, 64), torch.arange(8) // 2
    with torch.autocast("cpu", torch.bfloat16):
        mixed = multi_similarity(vectors, labels)
    assert mixed == multi_similarity(vectors, labels)


def test_identification_is_smoothed():
    logs = torch.tensor([[0.7, 0.2, 0.1]]).log()
    assert identification(logs, torch.tensor([0])).item() == pytest.approx(-0.9 * logs[0, 0] - 0.1 * logs.mean())


def test_guidance_counts_the_part_of_each_cell_that_the_head_covers():
    masks, boxes = torch.ones(1, 1, 4, 2), torch.tensor([[0.25, 0, 1, 0.375]])
    assert mask_guidance(masks, boxes).item() == pytest.approx(-math.log(0.75 * 0.375), abs=1e-3)
    masks[:, :, 1:], masks[..., 0] = 0, 0
    assert mask_guidance(masks, boxes).item() == pytest.approx(0, abs=1e-3)
