import json
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save
from synthetic import spots

import napari_gestalt as gestalt

WEIGHTS = {"w": np.arange(6, dtype=np.float32).reshape(2, 3).T, "n": np.array(7)}
SMALL = gestalt.Model("classes", 3, True, 0.5, 0.65, "µm", classes=(1, 4), weights=WEIGHTS)
SAMPLE = Path(__file__).with_name("version_1.safetensors")
"""`SMALL`, as format 1 was first written."""


def with_header(text):
    return save({"w": np.zeros(1)}, {"napari_gestalt": text})


def test_a_model_comes_back_whole(tmp_path):
    SMALL.save(tmp_path / "m")
    for model in map(gestalt.load_model, (tmp_path / "m", SAMPLE)):
        assert model.plain() == SMALL.plain()
        np.testing.assert_equal(model.weights, WEIGHTS)
        assert model.digest == SMALL.digest


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a safetensors file"),
        (b"PK\x03\x04 a pickle in a zip", "not a safetensors file"),
        (save({"w": np.zeros(1)}), "another program"),
        (with_header(json.dumps({"format": 2})), "format is 2.*upgrade"),
        *((with_header(it), "damaged") for it in ("{", "[]", "3", "{}", '{"format": 1}')),
    ],
    ids=lambda it: it if isinstance(it, str) else "",
)
def test_another_file_is_named_with_the_cause(tmp_path, content, message):
    (tmp_path / "m.safetensors").write_bytes(content)
    with pytest.raises(ValueError, match=rf"^m\.safetensors .*{message}"):
        gestalt.load_model(tmp_path / "m.safetensors")


def test_a_folder_or_a_missing_file_is_named(tmp_path):
    for path in (tmp_path, tmp_path / "gone"):
        with pytest.raises(ValueError, match=f"^{path.name} cannot be read"):
            gestalt.load_model(path)


def test_no_cut_or_changed_byte_goes_unnoticed(tmp_path):
    whole = SAMPLE.read_bytes()
    for at, byte in enumerate(whole):
        for content in (whole[:at], whole[:at] + bytes([byte ^ 1]) + whole[at + 1 :]):
            (tmp_path / "m").write_bytes(content)
            with pytest.raises(ValueError, match=r"^m cannot be read as a model"):
                gestalt.load_model(tmp_path / "m")


@pytest.mark.parametrize(
    "change",
    [{"zoom": 0}, {"task": "x"}, {"classes": ()}, {"weights": {"w": np.array([np.nan])}}],
    ids=str,
)
def test_impossible_values_are_refused(tmp_path, change):
    replace(SMALL, **change).save(tmp_path / "m")
    with pytest.raises(ValueError, match="no model can have"):
        gestalt.load_model(tmp_path / "m")


def test_weights_of_another_shape_are_refused(spots_model):
    model = gestalt.load_model(spots_model)
    for weights in (WEIGHTS, {name: it.ravel() for name, it in model.weights.items()}):
        with pytest.raises(ValueError, match="do not fit"):
            gestalt.dbscan(spots(), model=replace(model, weights=weights))


def test_a_failed_save_leaves_the_earlier_file(tmp_path, monkeypatch):
    def fail(_):
        raise OSError("The disk is full.")

    SMALL.save(tmp_path / "m")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="full"):
        replace(SMALL, zoom=2.0).save(tmp_path / "m")
    assert [gestalt.load_model(it).digest for it in tmp_path.iterdir()] == [SMALL.digest]
