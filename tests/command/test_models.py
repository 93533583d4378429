"""Making a model from files, and running one on a folder."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile
from commands import labels_in, listed, run
from PIL import Image
from scipy import ndimage
from synthetic import spots

import napari_gestalt as gestalt
from napari_gestalt.batch.examples import Example, pair, read_examples
from napari_gestalt.files.labels import read_settings_of
from napari_gestalt.workflow.settings import Settings, read_settings, write_settings

SPOTS = spots(seed=1, side=96)
TRUTH = ndimage.label(SPOTS > 700)[0].astype(np.uint8)
RUN = "dbscan in -o out --model m.safetensors"


@pytest.fixture(autouse=True)
def _examples(here):
    Path("labels").mkdir()
    tifffile.imwrite("in/a.tif", SPOTS)
    tifffile.imwrite("labels/a.tif", TRUTH)


@pytest.fixture
def model(spots_model):
    shutil.copy(spots_model, "m.safetensors")
    return gestalt.load_model(spots_model)


def record():
    return read_settings_of(Path("out/a.labels.ome.tif"))


def test_workers_give_the_functions_labels_and_record_only_the_digest(model):
    tifffile.imwrite("in/b.tif", SPOTS[::-1])
    assert "bright objects" not in run(f"{RUN} --csv --jobs 1").output
    expected = gestalt.dbscan(SPOTS, model=model)
    assert expected.max() > 0
    assert np.array_equal(labels_in("a.labels.ome.tif"), expected)
    assert record()["options"]["model"] == model.digest
    assert "safetensors" not in repr(record())


def test_tiles_give_the_same_objects(model):
    run(f"{RUN} --tiled")
    expected = gestalt.dbscan(SPOTS, model=model)
    assert np.array_equal(labels_in("a.labels.ome.zarr") > 0, expected > 0)


def test_resuming_goes_by_what_the_model_is_and_not_by_its_name(model):
    run(RUN)
    shutil.copy("m.safetensors", "copy.safetensors")
    assert "1 already done" in run(RUN.replace("m.safe", "copy.safe")).output
    other = replace(model, eps=model.eps / 2)
    other.save("m.safetensors")
    assert "1 segmented" in run(RUN).output
    assert record()["options"]["model"] == other.digest != model.digest
    assert "1 segmented" in run("dbscan in -o out").output
    assert "model" not in record()["options"]


def test_with_no_ledger_only_the_same_model_can_vouch_for_labels(model):
    run(RUN)
    shutil.rmtree("out/.gestalt")
    assert "1 kept" in run("dbscan in -o out").output
    assert "1 segmented" in run(f"{RUN} --sensitivity 1").output


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("dbscan in -o out --model gone.safetensors", "gone.safetensors"),
        ("dbscan in -o out --model labels/a.tif", "a.tif"),
        ("classify_pixels in -o out --model m.safetensors", "learned objects"),
        ("classify_pixels in -o out", "--model"),
    ],
)
def test_a_bad_model_is_refused_once_before_any_work(model, line, message):
    tifffile.imwrite("in/b.tif", SPOTS)
    assert run(line, status=2).output.count(message) == 1
    assert not Path("out").exists()


def test_settings_and_their_model_move_together(model, here):
    Path("kit/models").mkdir(parents=True)
    shutil.move("m.safetensors", "kit/models")
    write_settings("kit/s.toml", Settings("dbscan", {"model": "kit/models/m.safetensors"}))
    assert 'model = "models/m.safetensors"' in Path("kit/s.toml").read_text("utf-8")
    shutil.move("kit", "moved")
    assert Path(read_settings("moved/s.toml").model).samefile("moved/models/m.safetensors")
    run("run moved/s.toml in -o out")
    assert record()["options"]["model"] == model.digest
    with pytest.raises(ValueError, match="save it first"):
        write_settings("s.toml", Settings("dbscan", {"model": model}))


def test_learning_from_files_is_learning_from_their_arrays(model):
    tifffile.imwrite("in/unlabelled.tif", SPOTS)
    Path("done").mkdir()
    done = np.indices(SPOTS.shape)[0] < 64
    Image.fromarray(done).save("done/a.png")
    line = "learn in labels -o new/m.safetensors --complete done --model m.safetensors --steps 2"
    assert "unlabelled.tif has no labels" in run(line).stderr
    expected = gestalt.learn(SPOTS, TRUTH, complete=done, model=model, steps=2)
    assert gestalt.load_model("new/m.safetensors").digest == replace(expected, unit="µm").digest


def test_classes_are_learned_and_applied():
    tifffile.imwrite("labels/a.tif", np.where(TRUTH, 5, 2).astype(np.uint8))
    run("learn in/a.tif labels/a.tif -o c.safetensors --task classes --steps 2")
    run("classify_pixels in -o out --model c.safetensors")
    expected = gestalt.classify_pixels(SPOTS, model="c.safetensors")
    assert np.array_equal(labels_in("a.labels.ome.tif"), expected)
    assert set(np.unique(expected)) <= {2, 5}
    assert "learned classes" in run("dbscan in -o out --model c.safetensors", status=2).output


def test_a_model_takes_a_pixel_size_in_any_unit(model):
    replace(model, pixel_size=0.5, unit="µm").save("m.safetensors")
    run(f"{RUN} --spacing 500nm")
    assert np.array_equal(labels_in("a.labels.ome.tif"), gestalt.dbscan(SPOTS, model=model))


def test_weights_that_are_not_the_encoders_are_named(spots_model):
    line = "learn in labels -o m.safetensors --weights ."
    assert "no model.safetensors" in run(line, status=1).output
    Path("model.safetensors").write_text("<html>")
    assert "not a safetensors file" in run(line, status=1).output
    shutil.copy(spots_model, "model.safetensors")
    assert "ResNet-18" in run(line, status=1).output


def test_no_file_is_replaced_unasked():
    Path("m.safetensors").write_text("mine")
    assert "--force" in run("learn in labels -o m.safetensors", status=1).output
    assert ".safetensors" in run("learn in labels -o in/a.tif --force", status=1).output
    assert Path("m.safetensors").read_text() == "mine"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("b.tif", TRUTH, "b.tif is named after none"),
        ("a_masks.tif", TRUTH, "Both"),
        ("a.tif", TRUTH[1:], "a.tif: Its shape is (95, 96)"),
        ("a.tif", None, "a.tif: "),
    ],
)
def test_labels_that_do_not_fit_are_named(name, content, message):
    Path("labels", name).write_bytes(b"II")
    if content is not None:
        tifffile.imwrite(f"labels/{name}", content)
    assert message in run("learn in labels -o new/m.safetensors", status=1).output
    assert listed(".") == ["in", "labels"]


@pytest.mark.parametrize("name", ["a_masks.png", "A.labels.ome.tif", "a_cp_masks.tif"])
def test_labels_may_lie_beside_their_image(name):
    Path("in", name).touch()
    examples = pair(Path("in"), Path("in"), None, pytest.fail)
    assert examples == [Example(Path("in/a.tif"), Path("in", name), None)]


def test_pixel_sizes_are_put_in_one_unit_and_palettes_give_their_numbers():
    sizes = {f"PhysicalSize{a}{k}": v for a in "XY" for k, v in (("", 500), ("Unit", "nm"))}
    tifffile.imwrite("in/a.tif", SPOTS, ome=True, metadata=sizes)
    picture = Image.fromarray(TRUTH)
    picture.putpalette(np.random.default_rng(0).bytes(768))
    picture.save("a.png")
    read = read_examples([Example(Path("in/a.tif"), Path("a.png"), None)], None)
    assert read["spacing"] == [pytest.approx((0.5, 0.5))]
    assert np.array_equal(read["labels"], [TRUTH])
