import pytest
import tifffile
from commands import IMAGE


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    tifffile.imwrite("in/a.tif", IMAGE)
    return tmp_path
