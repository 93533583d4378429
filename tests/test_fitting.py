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
from benchmarks.fitting import (
    fields,
    keypoints,
    kinds,
    networks,
    nuclei,
    numbers,
    objects,
    renderings,
)
from benchmarks.fitting.search import local_search
from benchmarks.tissue import tissue
from napari_gestalt.algorithms.merging.log_linear import log_product
from napari_gestalt.algorithms.merging.network import chances_of, predict
from napari_gestalt.algorithms.merging.weights import arrays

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
        truth = fields.scatter(random := np.random.default_rng(seed), (96, 96), 16, 0.6)[0]
        image = fields.photograph(random, 1.0 * (truth > 0), 16, 200).astype(float)
        stained = renderings.as_stain(random, image).astype(float)
        walls, cells = tissue(seed, (72, 72), diameter=24)
        for name, pixels, labels in [
            ("dsb2018-nuclei", image, truth),
            ("monuseg-he-nuclei", stained, truth),
            ("gonuclear-3d-nuclei", np.stack([image] * 6), np.stack([truth] * 6)),
            ("glas-he-glands", stained, truth),
            ("ccdb6843-cells", np.stack([image] * 2), truth),
            ("usiigaci-phase", np.gradient(image)[0], truth),
            ("bbbc010-worms", np.gradient(image)[1], truth),
            ("yeast-phase-movie", np.stack([np.gradient(image)[0]] * 2), truth),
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
    disc = np.hypot(*np.mgrid[-30:30, -30:30]) < 11
    with numbers.using({("foreground", "", "least_contrast"): 50.0}):
        assert gestalt.dbscan(disc).max() == 0
    assert gestalt.dbscan(disc).max() == 1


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


@pytest.fixture
def shipped_again():
    yield
    arrays.cache_clear()


@pytest.mark.usefixtures("shipped_again")
def test_a_perceptron_is_read_back_as_it_was_fitted():
    terms = np.random.default_rng(0).normal(5, 2, (3000, 2))
    answers = (terms[:, 0] > 5) ^ (terms[:, 1] > 5)
    layers = networks.perceptron(terms, answers, np.ones(3000), (16,), 60)
    networks.use("real", networks.plain("", ("a", "b"), terms, layers))
    assert np.mean((predict("real", ("b", "a"), terms[:, ::-1])[:, 0] > 0) == answers) > 0.93


@pytest.mark.usefixtures("shipped_again")
def test_a_classifier_is_read_back_as_it_was_fitted():
    values = np.random.default_rng(0).uniform(0, 3, (600, 2))
    networks.use(
        "kinds", kinds.regression([({"a": a, "b": b}, "xyz"[int(a)]) for a, b in values], 10)
    )
    assert chances_of("kinds", {"b": 0.1, "a": 1.5})["y"] > 0.8


@pytest.mark.usefixtures("shipped_again")
def test_networks_that_are_fitted_from_scratch_find_objects(data):
    sources = nuclei.sources(data, 0, 12)
    networks.use("keypoints", keypoints.fit(sources, 30))
    assert objects.fit(sources, 30).keys() == {"apart", "real"}
    assert objects.scores(nuclei.sources(data, 1, 2)["DSB 2018"])["F1"] > 0.7


def test_the_classifiers_get_examples_of_every_class(data):
    for model, rows in kinds.rows_of(data, 0, 2).items():
        assert {name for _, name in rows} == set(arrays(model)["classes"])
        assert all(terms.keys() == arrays(model)["terms"].keys() for terms, _ in rows)
