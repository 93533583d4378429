import pytest

from napari_gestalt.files.settings import Settings, read_settings, write_settings
from napari_gestalt.methods.table import FUNCTIONS

VERSION_1 = """\
format = 1
method = "dbscan"
axes = "ZYX"
spacing = [2, 0.5, 0.5]
per_plane = true
look_for = "auto"
size = 12
count = "auto"
"""


def saved(tmp_path, content):
    (tmp_path / "s.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / "s.toml"


@pytest.mark.parametrize("method", FUNCTIONS)
def test_defaults_come_back(method, tmp_path):
    write_settings(tmp_path / "s.toml", Settings(method))
    assert read_settings(tmp_path / "s.toml").plain() == Settings(method).plain()


@pytest.mark.parametrize("text", [VERSION_1, "\ufeff" + VERSION_1.replace("\n", " \r\n")])
def test_version_1_opens_also_as_windows_saves_it(text, tmp_path):
    options = {"look_for": "auto", "size": 12, "count": None}
    expected = Settings("dbscan", options, "ZYX", (2, 0.5, 0.5), per_plane=True)
    assert read_settings(saved(tmp_path, text)) == expected
    write_settings(tmp_path / "again.toml", expected)
    assert read_settings(tmp_path / "again.toml").plain() == expected.plain()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("size", "sise", "“sise” is not a known key for dbscan. Did you mean “size”"),
        ("12", '"12"', "size must be a number"),
        ("12", "12,5", "line 7"),
        ("dbscan", "dbsacn", "Did you mean “dbscan”"),
        ("method", "metod", "Is “metod” meant"),
        ("true", '"no"', "per_plane must be True or False"),
        ("[2, 0.5, 0.5]", "2", "spacing must be a list"),
        ('"ZYX"', "3", "axes must be letters"),
        ("format = 1", "format = 2", "format is 2"),
    ],
)
def test_a_mistake_is_named(old, new, message, tmp_path):
    with pytest.raises(ValueError, match=f"^s.toml: .*{message}"):
        read_settings(saved(tmp_path, VERSION_1.replace(old, new)))


def test_a_file_that_is_not_utf_8_or_is_missing_is_named(tmp_path):
    with pytest.raises(ValueError, match="save it as UTF-8"):
        read_settings(saved(tmp_path, VERSION_1.encode("utf-16")))
    with pytest.raises(ValueError, match=r"gone\.toml"):
        read_settings(tmp_path / "gone.toml")
