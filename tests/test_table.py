import pytest

from reid_plugin.errors import UserError
from reid_plugin.table import MAX_BYTES, read_table

NAMES = ("camera_name", "x", "y")


@pytest.mark.parametrize(
    "text",
    [
        "camera_name,x,y\nCafé 1,1.5,2\nyard,1.234,4\n",
        "\ufeffcamera_name,x,y\r\nCafé 1,1.5,2\r\nyard,1.234,4",
        "camera_name,x,y\rCafé 1,1.5,2\ryard,1.234,4\r",
        "sep=;\ncamera_name;x;y\nCafé 1;1,5;2\nyard;1,234;4\n",
        "camera_name\tx\ty\nCafé 1\t1.5\t2\nyard\t1.234\t4\n",
        'camera_name,x,y\n"Café 1","1,5",2\nyard,"1,234",4\n',
        ' Y , note, "Camera Name", X\n 2 , "a, b", Café 1 , 1.5\n4,, yard, 1234e-3\n',
        "Export of x, y\n\n,,,\ncamera_name,x,y,\n\nCafé 1,1.5,2,\n,,,\nyard,1.234,4\n\n",
    ],
)
def test_every_way_of_saving_reads_alike(write, text):
    table = read_table(write("t.csv", text), NAMES)
    assert table.columns["camera_name"].tolist() == ["Café 1", "yard"]
    assert table.numbers("x", "y").tolist() == [[1.5, 2], [1.234, 4]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("title\ncamera_name,x,z\n", "line 2: no column y"),
        ("camera_name,x,y,X\n", "line 1: two columns are named x"),
        ('title\ncamera_name,x,y\n"a\nb",1,2\n\na,one,2\n', "line 6: x is 'one'; expected a number"),
        ("camera_name,x,y\na,1,2\na,1,\n", "line 3: y is ''"),
        ("camera_name,x,y\na,1,nan\n", "line 2: y is 'nan'"),
        ("camera_name,x,y\na,1,2\na,1\n", "line 3: expected 3 cells, found 2"),
        ("camera_name,x,y\na,1,5,2\n", "line 2: expected 3 cells, found 4"),
        ("camera_name;x;y\na;1,234;2\n", "line 2: x is '1,234'; expected a number with no thousands separator"),
        ("camera_name;x;y\na;1.234;2,5\n", "line 2: x is '1.234'"),
        ('camera_name,x,y\na,"1,234",2.5\n', "line 2: x is '1,234'"),
        ('x,y,camera_name\n1,2,"a\n3,4,b\n', "line 2: .* quote that is not closed"),
    ],
)
def test_what_cannot_be_read_is_refused_by_file_and_line(write, text, message):
    with pytest.raises(UserError, match=rf"t\.csv.*{message}"):
        read_table(write("t.csv", text), NAMES).numbers("x", "y")


def test_a_typeset_minus_sign_is_a_minus(write):
    assert read_table(write("t.csv", "x;y\n\u22123,5;-1\n"), ["x", "y"]).numbers("x", "y").tolist() == [[-3.5, -1]]


def test_optional_columns_are_read_where_they_exist(write):
    table = read_table(write("t.csv", "x,y,z\n1,2,3\n"), ["x"], optional=["z", "w"])
    assert {name: cells.tolist() for name, cells in table.columns.items()} == {"x": ["1"], "z": ["3"]}


def test_unreadable_files_are_refused(tmp_path):
    (tmp_path / "utf16.csv").write_text("camera_name,x,y\n", encoding="utf-16")
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    messages = {"utf16.csv": "CSV UTF-8", "huge.csv": "limit of 500 MB", "none.csv": "No such file", ".": "not a file"}
    for name, message in messages.items():
        with pytest.raises(UserError, match=message):
            read_table(tmp_path / name, NAMES)
