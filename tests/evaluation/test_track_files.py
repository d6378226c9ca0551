import json
import subprocess
import sys

import pytest

from reid_plugin.cli import main
from reid_plugin.errors import UserError
from reid_plugin.evaluation.tracks import score_tracks

HEADER = "camera,frame,identity,x1,y1,x2,y2\n"
MOT_ROW = "1,7,10,20,30,60,1,-1,-1,-1\n"


def seen_in(*cameras):
    return HEADER + "".join(f"{camera},0,ann,10,20,40,80\n" for camera in cameras)


@pytest.fixture
def score(write):
    return lambda truth, tracks, **options: score_tracks(write("truth", truth), write("tracks", tracks), **options)


@pytest.mark.parametrize("mot", [MOT_ROW, "1 7  10 20 30 60\n", "1,0;7;10,0;20;30;60\n", "1.0e0,7,10,20,30,60,1,1,0.5"])
def test_motchallenge_text_compares_with_a_one_camera_csv(score, mot):
    assert score(mot, seen_in("lobby")).hota == score(seen_in("lobby"), mot).hota == 100


@pytest.mark.parametrize(
    ("flag", "kind", "mot20", "idp"),
    [
        (0, 7, False, 100),
        (1, 8, False, 100),
        (0, 1, False, 50),
        (1, 3, False, 50),
        (0, 6, False, 50),
        (0, 6, True, 100),
    ],
)
def test_only_a_box_on_a_distractor_is_forgiven(score, flag, kind, mot20, idp):
    truth = f"1,1,10,20,30,60,1,1,1\n1,2,200,20,30,60,{flag},{kind},1\n"
    scores = score(truth, MOT_ROW + "1,8,200,20,30,60,1,-1,-1,-1\n", mot20=mot20)
    assert (scores.idp, scores.idr, scores.people) == (idp, 100, 1)


def test_a_box_that_fits_a_pedestrian_better_than_a_distractor_stays(score):
    assert score("1,1,10,20,30,60,1,1,1\n1,2,12,20,30,60,0,7,1\n", MOT_ROW).idf1 == 100


@pytest.mark.parametrize("tracks", [MOT_ROW.replace("7", "-1"), seen_in("a").replace("ann", "NA")])
def test_other_spellings_of_no_identity(score, tracks):
    scores = score(seen_in("a"), tracks)
    assert (scores.idf1, scores.ceiling, scores.identities) == (0, 100, 0)


def test_identities_are_text(score):
    assert score(seen_in("a"), HEADER + "a,0,7,1,1,2,2\na,0,007,1,1,2,2\n").identities == 2


def test_camera_names_lose_their_spreadsheet_quote_and_nothing_else(score):
    scores = score(
        seen_in("-1", "=a", "caf\xe9", "'t Hof", "t Hof"), seen_in("t Hof", "'t Hof", "cafe\u0301", "'=a", "'-1")
    )
    assert (scores.idf1, scores.warnings) == (100, ())


def test_a_camera_in_one_file_only_is_scored_with_a_warning(score):
    missed, extra = score(seen_in("a", "b"), seen_in("b")), score(seen_in("b"), seen_in("a", "b"))
    assert (missed.idp, missed.idr, extra.idp, extra.idr) == (100, 50, 50, 100)
    assert "tracks has no rows for camera 'a'" in missed.warnings[0]
    assert "truth has no rows for camera 'a'" in extra.warnings[0]


@pytest.mark.parametrize(
    ("truth", "tracks", "message"),
    [
        (seen_in("a", "lobby"), seen_in("a", "Lobby"), "truth has camera 'lobby', and only .* has camera 'Lobby'"),
        (MOT_ROW, seen_in("a", "b"), "holds one camera, but .* has cameras 'a', 'b'"),
        (HEADER, seen_in("a"), "no people to score against"),
        (HEADER + "a,0,,1,1,2,2\n", HEADER, "line 2: identity is ''"),
        (MOT_ROW, HEADER + ",0,1,1,1,2,2\n", "line 2: camera is ''"),
        (MOT_ROW, HEADER + "a,0.5,1,1,1,2,2\n", "line 2: frame is '0.5'"),
        (MOT_ROW, HEADER + "a,1e30,1,1,1,2,2\n", "line 2: frame is '1e30'"),
        (MOT_ROW, HEADER + "a,0,1,100,20,30,60\n", "line 2: x2 is '30'; .* not a width"),
        (MOT_ROW, "0,7,10,20,30,60\n", "line 1: frame is '0'; .* from 1 in MOTChallenge"),
        (MOT_ROW, "1,7,nan,20,30,60\n", "line 1: left is 'nan'"),
        (MOT_ROW, "# results\n" + MOT_ROW, "line 1: .* nothing above its first row"),
        (MOT_ROW, "1,7,10,20\n", "line 1: too few numbers"),
        (MOT_ROW, "cam,frame,id,x1,y1,x2,y2\n1,1,1,1,1,2,2\n", "line 1: no column camera, identity"),
        ("1,7,10,20,30,60,1,0,1\n", MOT_ROW, "line 1: class is '0'"),
        pytest.param(MOT_ROW, MOT_ROW * 2001, "over 2000 boxes in one frame", id="crowd"),
    ],
)
def test_mistakes_are_named(score, truth, tracks, message):
    with pytest.raises(UserError, match=message):
        score(truth, tracks)


def test_the_command_scores_either_identity_column(write, capsys):
    tracks = "camera,frame,time,track,identity,live_identity,x1,y1,x2,y2,score\n"
    tracks += "a,0,0.0,1,1,,10,20,40,80,0.9\nb,0,0.0,1,1,1,10,20,40,80,0.9\n"
    command = ["eval", "tracks", str(write("truth.csv", seen_in("a", "b", "c"))), str(write("tracks.csv", tracks))]
    assert main(command) == 0
    printed = capsys.readouterr()
    assert "80.0  (IDP 100.0, IDR 66.7)" in printed.out
    assert "no rows for camera 'c'" in printed.err
    assert main([*command, "--column", "live_identity", "--json"]) == 0
    assert json.loads(capsys.readouterr().out).items() >= {"idf1": 40, "idr": 33.3, "ceiling": 80, "people": 1}.items()
    assert main([*command, "--column", "guess"]) == 2
    assert "no column guess" in capsys.readouterr().err


def test_the_parser_loads_no_numerical_library():
    check = "import sys, reid_plugin.cli.evaluate; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
