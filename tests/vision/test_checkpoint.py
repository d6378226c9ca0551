import pytest
import torch

from reid_plugin.vision.checkpoint import read_checkpoint

GRID = torch.arange(12.0).view(3, 4)
TENSORS = {"grid": GRID, "view": GRID.T[1:], "half": GRID.half(), "count": torch.tensor(7), "none": torch.ones(0)}


@pytest.mark.parametrize("zipped", [True, False])
def test_both_of_torchs_formats_are_read_exactly(zipped, tmp_path):
    torch.save({"epoch": 3, "state": TENSORS}, tmp_path / "a.pt", _use_new_zipfile_serialization=zipped)
    saved = read_checkpoint(tmp_path / "a.pt")
    assert saved["epoch"] == 3
    torch.testing.assert_close(saved["state"], TENSORS, rtol=0, atol=0)


def test_a_truncated_legacy_file_is_refused(tmp_path):
    torch.save(GRID, tmp_path / "a.pt", _use_new_zipfile_serialization=False)
    (tmp_path / "a.pt").write_bytes((tmp_path / "a.pt").read_bytes()[:-4])
    with pytest.raises(ValueError, match="cut short"):
        read_checkpoint(tmp_path / "a.pt")


def test_a_legacy_file_can_name_nothing_but_tensors(tmp_path):
    torch.save({"hook": print}, tmp_path / "a.pt", _use_new_zipfile_serialization=False)
    with pytest.raises(KeyError, match="print"):
        read_checkpoint(tmp_path / "a.pt")
