import pytest

from reid_plugin.datasets.layouts import csv_file
from reid_plugin.datasets.loading import load_dataset
from reid_plugin.errors import UserError
from tests.datasets.trees import matches, people, protocols

TEXT = """path,identity,camera,outfit,split
x/a.jpg,Ann,door,coat,train
x/b.jpg,Bo,door,coat,train
x/q.jpg,Zoë O'Neil,door,coat,query
x/camera.jpg,Zoë O'Neil,door,suit,gallery
x/outfit.jpg,Zoë O'Neil,yard,coat,gallery
x/both.jpg,Zoë O'Neil,yard,suit,gallery
x/d.jpg,7,yard,coat,gallery
"""


@pytest.fixture
def load(tmp_path):
    def read(text):
        (tmp_path / "people.csv").write_bytes(text.encode())
        return load_dataset("csv", tmp_path / "people.csv")

    return read


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        "\ufeffOur people\r\n" + TEXT.replace(",", ";").replace("\n", "\r\n").replace("x/", ".\\x\\") + ";;;;\r\n",
        TEXT.replace("path,identity", " Path ,IDENTITY").replace("query", "Query").replace("x/", "y/../x/"),
        TEXT.replace("Zoë O'Neil,door,coat", "zoe\u0308  O\u2019NEIL,Door.,COAT"),
    ],
)
def test_every_way_of_saving_reads_alike(load, tmp_path, text):
    dataset = load(text)
    assert dataset.pictures.paths[0] == tmp_path / "x/a.jpg"
    assert people(dataset, dataset.folds[0].train) == {"Ann", "Bo"}
    assert matches(dataset, "standard") == {"q.jpg": ["outfit.jpg", "both.jpg"]}
    assert matches(dataset, "cloth-changing") == {"q.jpg": ["both.jpg"]}


def test_joined_spellings_are_noted(load):
    dataset = load(TEXT + "/e.jpg,7.0,door,coat,query\n")
    assert dataset.notes[0].startswith("In the identity column, read '7.0' as '7'.")
    assert matches(dataset, "standard")["e.jpg"] == ["d.jpg"]


def test_with_one_camera_its_matches_count(load):
    dataset = load(TEXT.replace("yard", "door"))
    assert matches(dataset, "cloth-changing") == {"q.jpg": ["camera.jpg", "both.jpg"]}
    assert "matches within one count" in dataset.notes[0]


def test_without_a_change_of_clothes_there_is_one_protocol(load):
    dataset = load(TEXT.replace("suit", "coat"))
    assert list(protocols(dataset)) == ["standard"]
    assert "no cloth-changing score" in dataset.notes[0]


def test_blank_optional_columns_are_absent(load):
    rows = "".join(f"{row}.jpg,{row // 2},{row % 2},,\n" for row in range(20))
    dataset = load("path,identity,camera,outfit,split\n" + rows)
    assert dataset.pictures.outfits is None
    assert len(dataset.folds[0].train) == 16


def test_a_set_may_be_for_scoring_only(load):
    assert len(load(TEXT.replace("train", "gallery")).folds[0].train) == 0


def test_a_query_without_a_match_is_noted(load):
    (note,) = load(TEXT.replace("suit", "coat").replace("coat", "") + "e.jpg,Ed,door,,query\n").notes
    assert note.startswith("standard skips 1 of 2 queries")
    assert note.endswith("e.jpg (line 9), the gallery has no picture of 'Ed'.")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (",Bo,", ",,", "line 3: identity is ''"),
        (",Bo,", ",n/a,", "line 3: identity is 'n/a'"),
        (",Bo,", ",#N/A,", "line 3: identity is '#N/A'"),
        (",Bo,", ",-1,", "line 3: .*unknown people"),
        (",Bo,", ",1.23E+11,", "line 3: .*Format the column as text"),
        ("Bo,door", "Bo,", "line 3: camera is ''"),
        ("Bo,door,coat", "Bo,door,", "line 3: outfit is ''"),
        ("query", "test", "line 4: split is 'test'; expected train, query or gallery"),
        ("x/b.jpg", "Total", "line 3: path is 'Total'"),
        ("x/b.jpg", "x\0/b.jpg", "line 3: path"),
        ("x/b.jpg", "C:\\x\\b.jpg", "line 3: .*Windows drive"),
        ("x/b.jpg", ".\\x\\a.jpg", "a.jpg twice, on lines 2 and 3"),
        (",7,", ",Bo,", r"'Bo' is both trained on, in .*\(line 3\), and tested, in .*\(line 8\)"),
        (",Bo,", ",Ann,", "training split has only one person, 'Ann'"),
        (",7,", ",Zoë O'Neil,", "gallery has only one person"),
        ("query", "gallery", "a gallery split but no query split"),
        ("Neil,yard", "Neil,door", r"no query has a match.*\(line 4\).*only with the query's camera"),
        (TEXT.partition("\n")[2], "", "only a header"),
    ],
)
def test_faults_are_named(load, old, new, message):
    with pytest.raises(UserError, match=message):
        load(TEXT.replace(old, new))


def test_too_many_rows_are_refused(load, monkeypatch):
    monkeypatch.setattr(csv_file, "MAX_PICTURES", 6)
    with pytest.raises(UserError, match="limit of 6 rows"):
        load(TEXT)
