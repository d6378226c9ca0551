import pytest


@pytest.fixture
def write_rows(write):
    """Saves (camera, frame, identity, x1, y1, x2, y2) rows as our CSV."""

    def write_rows(name, rows):
        lines = ["camera,frame,identity,x1,y1,x2,y2", *(",".join(map(str, row)) for row in rows)]
        return write(name, "\n".join(lines) + "\n")

    return write_rows
