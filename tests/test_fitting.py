"""Fitted numbers are matched by name, and the scripts that fit them run on generated data."""

import importlib
import shutil
import tomllib
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pytest
from scipy.io import savemat

import napari_gestalt as gestalt
from benchmarks.fitting import numbers, objects
from benchmarks.fitting.blob_scenes import blob_scene
from benchmarks.fitting.search import local_search
from benchmarks.tissue import tissue
from napari_gestalt.algorithms.merging.log_linear import log_product

MODELS = sorted(path.stem for path in numbers.FOLDER.glob("*.toml"))


def save(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    iio.imwrite(path, image)


def as_bytes(image):
    return np.rint(255 * (image - image.min()) / np.ptp(image)).astype(np.uint8)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    for seed in range(2):
        _, image, (truth,), _ = blob_scene(50 + seed, width=96)
        walls, cells = tissue(seed, (72, 72), diameter=24)
        for name, pixels, labels in [
            ("dsb2018-nuclei", image, truth),
            ("monuseg-he-nuclei", -image, truth),
            ("gonuclear-3d-nuclei", np.stack([image] * 6), np.stack([truth] * 6)),
            ("glas-he-glands", image, truth),
            ("isbi2012-em", -walls.astype(float), cells),
        ]:
            save(folder / name / "images" / f"{seed}.tif", as_bytes(pixels))
            save(folder / name / "labels" / f"{seed}.tif", labels.astype(np.uint16))
        photo = as_bytes(np.random.default_rng(seed).random((cells.max() + 1, 3))[cells])
        for split in ("train", "val"):
            save(folder / "bsds500/images" / split / f"{seed}.jpg", photo)
            (truths := folder / "bsds500/groundTruth" / split).mkdir(parents=True, exist_ok=True)
            annotators = np.array([[{"Segmentation": cells}]], object)
            savemat(truths / f"{seed}.mat", {"groundTruth": annotators})
    return folder


def test_terms_meet_their_weights_by_name():
    table = {"b": [2.0, 1.0], "a": [-1.0, 0.0]}
    assert np.exp(log_product(table, ("a", "b"), [[4.0], [2.0]])) == pytest.approx(9 / 4)


@pytest.mark.parametrize(("names", "odd"), [("a", "b"), ("abc", "c")])
def test_a_missing_or_extra_term_is_named(names, odd):
    with pytest.raises(ValueError, match=f"'{odd}'"):
        log_product({"a": 1.0, "b": 1.0}, tuple(names), np.ones((len(names), 1)))


def test_the_source_names_every_number():
    source = "".join(p.read_text("utf-8") for p in Path(gestalt.__file__).parent.rglob("*.py"))
    keys = [key for model in MODELS for key in numbers.current(model)]
    assert keys
    assert [key for key in keys if f'"{key[2]}"' not in source] == []


def test_swapped_numbers_hold_only_within_the_block():
    y, x = np.mgrid[:60, :90]
    touching = (np.hypot(y - 30, x - 35) < 11) | (np.hypot(y - 30, x - 55) < 11)
    with numbers.using({("objects", "intercepts", table): -50.0 for table in ("apart", "necked")}):
        assert gestalt.dbscan(touching).max() == 1
    assert gestalt.dbscan(touching).max() == 2


@pytest.mark.parametrize("model", MODELS)
def test_written_numbers_read_back(model, tmp_path):
    path = Path(shutil.copy(numbers.FOLDER / f"{model}.toml", tmp_path))
    new = {key: -1.5 - place for place, key in enumerate(numbers.current(model))}
    numbers.write(new, tmp_path)
    with numbers.using(new):
        assert tomllib.loads(path.read_text("utf-8")) == numbers.weights(model)


def test_the_search_finds_a_known_optimum():
    key = "split", "", "valley"
    found = local_search({key: 10.0}, lambda: -abs(numbers.current("split")[key] - 4.2), 40)
    assert found[key] == pytest.approx(4.2, abs=0.05)


@pytest.mark.parametrize("model", MODELS)
def test_each_script_fits_every_number_of_its_model(model, data, capsys):
    shipped = numbers.current(model)
    script = importlib.import_module(f"benchmarks.fitting.{model}")
    found = script.main([str(data), "--limit", "2", "--trials", "2"])
    assert found.keys() == shipped.keys()
    assert np.isfinite(list(found.values())).all()
    assert "held out" in capsys.readouterr().out
    assert numbers.current(model) == shipped


def test_regression_alone_learns_what_objects_are():
    cases = [objects.Case.of(blob_scene(seed, seed > 3, 128)) for seed in range(6)]
    found = objects.fit(cases, 0)
    assert found["objects", "apart", "valley along the border"] > 0
    assert found["objects", "necked", "non-ellipticity of the union"] > 0
    with numbers.using(found):
        assert objects.scores([(blob_scene(9, width=128), "bright_objects")])["F1"] > 0.9
