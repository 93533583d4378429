import pytest

from napari_gestalt.workflow.settings import Settings, read_settings, write_settings
from napari_gestalt.workflow.steps import STEPS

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


@pytest.mark.parametrize("method", STEPS)
def test_defaults_come_back(method, tmp_path):
    needed = {"classify_pixels": {"model": tmp_path / "m"}, "class_objects": {"value": 2}}
    settings = Settings(method, needed.get(method, {}))
    write_settings(tmp_path / "s.toml", settings)
    assert read_settings(tmp_path / "s.toml").plain() == settings.plain()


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
        ("dbscan", "DBSCAN", "Did you mean “dbscan”"),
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


@pytest.mark.parametrize(
    ("keys", "image", "size", "spacing", "unit"),
    [
        ("", ("YX", (500, 500), "nm"), 12, (500, 500), "nm"),
        ('unit = "microns"', ("YX", (500, 500), "nm"), 12_000, (500, 500), "nm"),
        ('unit = "px"', ("ZYX", (None, 0.5, 0.5), "µm"), 6, (None, 0.5, 0.5), "µm"),
        ('unit = "px"', ("YX", None, None), 12, None, None),
        ('unit = "um"\nspacing = [0.65]', ("ZYX", None, None), 12, (None, 0.65, 0.65), "µm"),
        ('unit = "nm"\nspacing = [650]', ("YXZ", (1, 1, 2), "µm"), 12, (650, 650, 2000), "nm"),
        ('unit = "µm"\nspacing = ["auto", 1, 1]', ("ZYX", None, None), 12, (None, 1, 1), "µm"),
        # As version 1 was first written, with no unit.
        ("spacing = [1.0, 1.0]", ("ZYX", (2, 0.5, 0.5), "µm"), 6, (2, 0.5, 0.5), "µm"),
        ("spacing = [2.0, 2.0]", ("YX", (0.5, 0.5), "µm"), 12, (2, 2), None),
        ("spacing = [0.5, 0.5]", ("YX", (0.5, 0.5), "µm"), 12, (0.5, 0.5), "µm"),
    ],
)
def test_lengths_are_put_in_the_unit_of_the_image(keys, image, size, spacing, unit, tmp_path):
    read = read_settings(saved(tmp_path, f'format = 1\nmethod = "dbscan"\nsize = 12.0\n{keys}'))
    write_settings(tmp_path / "again.toml", read)
    for settings in (read, read_settings(tmp_path / "again.toml")):
        used = settings.on(*image)
        assert (used.options["size"], used.spacing, used.unit) == (size, spacing, unit)


def test_a_length_needs_a_calibrated_image():
    assert Settings("dbscan", unit="µm").on("YX", None, None).unit is None
    with pytest.raises(ValueError, match=r"size is 12 µm.*--spacing"):
        Settings("dbscan", {"size": 12}, unit="µm").on("YX", (1, 2), None)
