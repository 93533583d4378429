"""One function and one row make a step that settings, the command and a form all know."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pytest
import tifffile
from click.testing import CliRunner

from napari_gestalt.cli import main
from napari_gestalt.core.options import checked
from napari_gestalt.files.labels import read_labels
from napari_gestalt.widgets.controls.form import OptionsForm
from napari_gestalt.workflow.settings import Settings, read_settings, write_settings
from napari_gestalt.workflow.steps import STEPS, StepKind, panel_steps

OPTIONS = {"table": "auto", "cuts": [1.5, 3.0], "columns": ["area", 'a, "b"'], "note": "auto"}


@checked
def toy(
    image,
    *,
    table: Path | None = None,
    cuts: Sequence[float] = (2.0,),
    columns: Sequence[str] | None = None,
    note: str | None = None,
    **inputs,
):
    """Threshold.

    Parameters
    ----------
    table : path
        A file.
    cuts : list
        The thresholds.
    columns : list
        Some names.
    note : str
        Any text.
    """
    return np.digitize(image, cuts).astype(np.int32)


@pytest.fixture(autouse=True)
def registered(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("napari_gestalt.toy", toy, raising=False)
    monkeypatch.setitem(STEPS, "toy", StepKind("toy", "Toy", "Bands.", panel="objects"))


@pytest.mark.parametrize("options", [{}, OPTIONS, {"table": Path("m.pt"), "cuts": ()}])
def test_settings_come_back(options):
    write_settings("toy.toml", Settings("toy", options))
    found = {"table": Path(options["table"]).resolve()} if options else {}
    assert read_settings("toy.toml").plain() == Settings("toy", options | found).plain()


@pytest.mark.parametrize(
    ("name", "value"), [("table", 1), ("cuts", 1), ("cuts", ["a"]), ("columns", "a"), ("note", 1)]
)
def test_a_wrong_value_is_named(name, value):
    with pytest.raises(ValueError, match=f"{name} must be"):
        Settings("toy", {name: value})


def test_it_is_a_subcommand():
    assert "Bands." in CliRunner().invoke(main, "--help").output
    tifffile.imwrite("a.tif", np.arange(6, dtype=np.uint8).reshape(1, 6).repeat(6, 0))
    done = CliRunner().invoke(main, "toy a.tif -o out --table m.pt --cuts 1.5 --cuts 3")
    assert done.exit_code == 0, done.output
    file = read_labels("out/a.labels.ome.tif")
    assert file.data[0].tolist() == [0, 0, 1, 2, 2, 2]
    assert file.settings["options"] == OPTIONS | {"table": "m.pt", "columns": None, "note": None}


def test_it_has_a_form(qtbot):
    assert "toy" in panel_steps("objects")
    form = OptionsForm(STEPS["toy"])
    qtbot.addWidget(form.native)
    assert form.values() == {"table": None, "cuts": [2.0], "columns": None, "note": None}
    form.set_values(OPTIONS)
    assert form.values() == OPTIONS
    form.controls["cuts"].value = "4, 5"
    assert form.values()["cuts"] == [4, 5]
