import pytest

from reid_plugin.errors import UserError
from reid_plugin.pairing.cameras import renamed

NAMES = ("c1", "x", "x=y")


@pytest.mark.parametrize(
    ("renamings", "expected"),
    [
        ([], NAMES),
        (["C1 = Main door", "c1=Main door"], ("Main door", "x", "x=y")),
        (["c1=x", "x=c1"], ("x", "c1", "x=y")),
        (["x=y=z", "x=a=b"], ("c1", "a=b", "z")),
    ],
)
def test_cameras_are_renamed_at_once(renamings, expected):
    assert renamed(NAMES, renamings) == expected


@pytest.mark.parametrize(
    ("renamings", "message"),
    [
        (["c1"], "is not DATASET_NAME=SITE_NAME"),
        (["lobby=c1"], "one of the cameras 'c1', 'x', 'x=y'"),
        (["c1="], "cannot name a site's camera"),
        (["c1=a\x1b[2J"], r"'a\\x1b\[2J' cannot name"),
        (["c1=" + "a" * 201], "1 to 200"),
        (["c1=a", "C1=b"], "renames 'c1' twice"),
        (["c1=X"], "'c1' and 'x' would both be"),
    ],
)
def test_a_wrong_renaming_is_named(renamings, message):
    with pytest.raises(UserError, match=message):
        renamed(NAMES, renamings)


def test_a_name_that_no_site_could_have_must_be_changed():
    with pytest.raises(UserError, match="in the data or with --camera"):
        renamed(["caf\udce9"], [])
    assert renamed(["caf\udce9"], ["caf\udce9=café"]) == ("café",)
