"""Learning from examples, and applying the model."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage
from synthetic import spots

from napari_gestalt import Report, classify_pixels, dbscan, hierarchy, learn, uncertainty
from napari_gestalt.learning.examples import UNKNOWN
from napari_gestalt.learning.hub import Weights
from napari_gestalt.metrics import object_f1
from napari_gestalt.pipeline.examples import paired, prepared

IMAGE = spots()
LABELS = ndimage.label(IMAGE > 700)[0]
OTHER = spots(seed=1, levels=(1000, 0))
TRUTH = ndimage.label(OTHER > 700)[0]
STROKES = np.zeros(IMAGE.shape, np.uint8)
STROKES[16::32, 16::32], STROKES[::32, ::32] = 200, 7
NOISE = np.random.default_rng(0).poisson(200, (96, 96, 3)).astype(np.uint8)
BLANKS = {
    "constant": np.full((96, 96), 200),
    "noise": NOISE[..., 0],
    "one colour": np.full((96, 96, 3), (230, 180, 210), np.uint8),
    "noise in colour": NOISE,
}


def in_colour(image):
    return np.uint8([240, 230, 235] - image[..., None] / 1500 * [120, 200, 60])


def examples_of(images, labels, complete=None, axes=None, spacing=None):
    return prepared(paired(images, labels, complete, axes, spacing), "objects", None)


@pytest.fixture(scope="module")
def model():
    """Taught for long enough to find every disc, in any arithmetic."""
    return learn(IMAGE, LABELS, steps=60, spacing=(0.5, 0.5))


@pytest.fixture(scope="module")
def classes():
    return learn(IMAGE, STROKES, "classes", steps=30)


def test_it_finds_the_objects_of_another_image(model):
    assert object_f1(dbscan(OTHER, model=model), TRUTH) == 1
    assert model.size == pytest.approx(16, abs=0.5)
    assert model.is_pretrained
    assert 0 <= model.expected <= 1


def test_the_same_input_gives_the_same_model_and_is_left_unchanged():
    given = IMAGE.astype(np.float32), LABELS.copy(), np.indices(IMAGE.shape)[0] < 96
    before = [it.copy() for it in given]
    first, second = (learn(*given[:2], complete=given[2], steps=2) for _ in range(2))
    assert first.digest == second.digest != learn(*given[:2], steps=2).digest
    assert all(map(np.array_equal, given, before))


def test_progress_never_falls_and_can_cancel():
    shares = []

    def listen(stage, share):
        shares.append(share)
        if share > 0.6:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        learn(IMAGE, LABELS, steps=4, report=Report(listen))
    assert shares == sorted(shares)
    assert set(shares) == {0, 0.25, 0.5, 0.75}


def test_going_on_keeps_what_was_learned_and_the_earlier_model(model):
    before = model.digest
    further = learn([IMAGE, OTHER], [LABELS, TRUTH], model=model, steps=1)
    assert further.digest != before == replace(model).digest
    assert (further.zoom, further.pixel_size, len(further.seen)) == (model.zoom, 0.5, 2)
    assert np.corrcoef([it.weights["head.weight"].ravel() for it in (model, further)])[0, 1] > 0.9
    with pytest.raises(ValueError, match="learned objects, and cannot go on with classes"):
        learn(IMAGE, STROKES, "classes", model=model)


def test_only_a_complete_region_has_background():
    is_done = np.indices(IMAGE.shape)[1] < 64
    _, (example,) = examples_of(IMAGE, LABELS * is_done, is_done)
    is_known = example.labels != UNKNOWN
    assert is_known.mean() == pytest.approx(64 / 160, abs=0.01)
    assert is_known[:, 0].all()
    assert len(np.unique(example.labels[example.labels > 0])) == 10


def test_only_objects_that_reach_into_the_region_count_and_those_whole():
    model, (example,) = examples_of(IMAGE, LABELS, np.indices(IMAGE.shape)[1] < 44)
    assert len(np.unique(example.labels[example.labels > 0])) == 10
    assert model.least_area == np.count_nonzero(LABELS == 1)


@pytest.mark.parametrize("axes", ["ZYX", "TYX"])
@pytest.mark.parametrize("complete", [None, np.ones(IMAGE.shape, bool)])
def test_planes_without_labels_are_not_background(axes, complete):
    labels = LABELS * np.array([0, 1, 0, 0, 1])[:, None, None]
    _, examples = examples_of(np.stack([IMAGE] * 5), labels, complete, axes)
    assert [it.labels.max() for it in examples] == [25, 25]


def test_a_plane_that_is_said_to_be_complete_may_be_empty():
    image, labels = np.stack([IMAGE, spots(levels=(0,))]), np.stack([LABELS, 0 * LABELS])
    _, examples = examples_of(image, labels, np.ones(labels.shape), "ZYX")
    assert [it.labels.max() for it in examples] == [25, 0]


@pytest.mark.parametrize(
    "labels",
    [LABELS > 0, np.uint8(255) * (LABELS > 0), (LABELS % 3 + 1) * (LABELS > 0), LABELS * 1e7],
    ids=["mask", "mask of 255", "colours used again", "large floats"],
)
def test_labels_as_users_make_them_give_the_same_objects(labels):
    (model, (example,)), (clean, _) = examples_of(IMAGE, labels), examples_of(IMAGE, LABELS)
    assert example.labels.max() == 25
    assert model.plain() == clean.plain()


def test_an_object_in_two_pieces_stays_one():
    _, (example,) = examples_of(IMAGE, np.minimum(LABELS, 24))
    assert example.labels.max() == 24


def test_nan_is_neither_learned_from_nor_labelled(model):
    is_left = np.indices(IMAGE.shape)[1] < 64
    image = np.where(is_left, IMAGE, np.nan)
    _, (example,) = examples_of(image, LABELS)
    assert (example.labels != UNKNOWN).mean() == pytest.approx(64 / 160, abs=0.01)
    for found in dbscan(image, model=model), dbscan(IMAGE, model=model, mask=is_left):
        assert not found[~is_left].any()
        assert object_f1(found, LABELS * is_left) == 1


@pytest.mark.parametrize(
    ("image", "axes", "words"),
    [
        (np.stack([IMAGE, OTHER, 0 * IMAGE, IMAGE, OTHER]), "CYX", "5 channels"),
        (in_colour(IMAGE), None, "RGB colour"),
    ],
)
def test_channels_are_learned_and_a_mismatch_is_named(model, image, axes, words):
    learned = learn(image, LABELS, steps=1, axes=axes)
    assert uncertainty(image, model=learned, axes=axes).shape == IMAGE.shape
    with pytest.raises(ValueError, match=f"with {words}, but this image has 1 channel "):
        dbscan(IMAGE, model=learned)
    with pytest.raises(ValueError, match=f"with 1 channel, but image 2 has {words}"):
        learn([IMAGE, image], [LABELS, LABELS], axes=[None, axes])


def test_pixel_size_rescales(model):
    image = spots(radius=24, side=192)
    report = Report()
    found = dbscan(image, model=model, spacing=(0.5 / 3, 0.5 / 3), report=report)
    assert object_f1(found, ndimage.label(image > 700)[0]) == 1
    assert report.frames[0].size == pytest.approx(model.size * 0.5)
    with pytest.raises(ValueError, match="pixel size is 500, where the model learned at"):
        dbscan(image, model=model, spacing=(500, 500))


def test_a_pixel_size_of_one_counts_but_bare_pixels_do_not(model):
    def size(model, spacing):
        dbscan(spots(side=48), model=model, spacing=spacing, report=(report := Report()))
        return report.frames[0].size

    assert size(model, (1, 1)) == pytest.approx(model.size * 0.5)
    assert size(model, None) == size(model.in_unit("px"), (1, 1)) == pytest.approx(model.size)


def test_examples_of_unlike_pixel_size_come_to_one_scale():
    large = spots(radius=16, side=320)
    labels, spacing = [LABELS, ndimage.label(large > 700)[0]], [(0.5, 0.5), (0.25, 0.25)]
    model, (first, second) = examples_of([IMAGE, large], labels, spacing=spacing)
    assert first.labels.shape == second.labels.shape
    assert (model.pixel_size, model.size) == (0.5, pytest.approx(16, abs=0.5))


@pytest.mark.parametrize("blank", BLANKS.values(), ids=BLANKS)
def test_an_image_with_nothing_in_it_gives_nothing(model, classes, blank):
    assert not dbscan(blank, model=model).any()
    assert not uncertainty(blank, model=model).any()
    assert not classify_pixels(blank, model=classes).any()


@pytest.mark.parametrize("blank", BLANKS.values(), ids=BLANKS)
def test_a_blank_is_an_example_of_background(blank):
    _, (_, example) = examples_of([IMAGE, blank], [LABELS, np.zeros((96, 96), int)])
    assert len(example.values) == 1
    assert not example.labels.any()


def test_each_frame_of_a_movie_is_found(model):
    found = dbscan(np.stack([IMAGE, OTHER]), model=model, axes="TYX")
    assert [object_f1(*pair) for pair in zip(found, (LABELS, TRUTH), strict=True)] == [1, 1]


def test_balls_are_found_whole(model):
    z, y, x = np.indices((32, 64, 64)) % 32 - 16
    is_ball = z**2 + y**2 + x**2 < 64
    image = np.random.default_rng(0).poisson(200 + 1000 * is_ball)
    assert object_f1(dbscan(image, model=model, axes="ZYX"), ndimage.label(is_ball)[0]) == 1


def test_the_hierarchy_is_cut_as_dbscan_cuts(model):
    found = dbscan(OTHER, model=model)
    assert found.max() == TRUTH.max()
    assert np.array_equal(hierarchy(OTHER, model=model).cut(), found)


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (3, 2), (20, 20)])
def test_tiny_images_keep_their_shape(model, classes, shape):
    image = IMAGE[16 : 16 + shape[0], 6 : 6 + shape[1]]
    assert dbscan(image, model=model).shape == shape
    assert classify_pixels(image, model=classes).shape == shape
    assert uncertainty(image, model=model).shape == shape


def test_one_object_is_enough_to_learn_but_not_to_score():
    learned = learn(IMAGE[:32, :32], LABELS[:32, :32], steps=2)
    assert learned.expected is None
    assert learned.size == pytest.approx(16, abs=0.5)
    assert all(np.isfinite(it).all() for it in learned.weights.values())


def test_classes_keep_the_values_of_the_strokes(classes):
    mask = np.indices(IMAGE.shape)[0] < 150
    found = classify_pixels(OTHER, model=classes, mask=mask)
    assert classes.classes == (7, 200)
    assert np.array_equal(found > 0, mask)
    assert (found[16::32, 16::32][TRUTH[16::32, 16::32] > 0] == 200).all()
    assert (found[::32, ::32] == 7).all()
    with pytest.raises(ValueError, match="no class 9"):
        learn(IMAGE, np.minimum(STROKES, 9), "classes", model=classes)


def test_a_model_names_the_method_that_it_is_for(model, classes):
    with pytest.raises(ValueError, match="use it with classify_pixels"):
        dbscan(IMAGE, model=classes)
    with pytest.raises(ValueError, match="use it with dbscan"):
        classify_pixels(IMAGE, model=model)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((IMAGE, -LABELS), "whole numbers"),
        ((IMAGE, LABELS / 2), "whole numbers"),
        ((IMAGE, np.where(LABELS, np.inf, 0)), "whole numbers"),
        ((IMAGE, np.where(LABELS, 1, np.nan)), "whole numbers"),
        ((IMAGE, 0 * LABELS), "nothing to learn from"),
        ((0 * IMAGE, LABELS), "nothing to learn from"),
        ((np.nan * IMAGE, LABELS), "nothing to learn from"),
        ((np.where(LABELS == 1, np.nan, IMAGE), LABELS == 1), "where the image is NaN"),
        ((IMAGE, LABELS, "objects", LABELS == 0), "outside the region that is complete"),
        (([IMAGE, IMAGE], [LABELS, LABELS[1:]]), r"Image 2: The labels array has shape \(159"),
        (([IMAGE, IMAGE], LABELS), "2 images, but 1 of labels"),
        ((np.stack([IMAGE] * 6), LABELS), "every plane and frame"),
        ((IMAGE, LABELS, "objects", LABELS[1:]), "complete array has shape"),
        ((IMAGE, STROKES > 0, "classes"), "but have 1"),
        ((IMAGE, LABELS, "cells"), "task"),
    ],
)
def test_bad_examples_are_named(arguments, words):
    with pytest.raises(ValueError, match=words):
        learn(*arguments, steps=1)


def test_with_no_weights_to_be_had_it_warns_and_learns_from_scratch(monkeypatch, tmp_path):
    def offline(self):
        raise OSError("Could not download.")

    monkeypatch.setattr(Weights, "_cached", lambda self: None)
    monkeypatch.setattr(Weights, "_download", offline)
    with pytest.warns(UserWarning, match=r"Could not download\. Learning from scratch") as caught:
        assert not learn(IMAGE, LABELS, steps=1).is_pretrained
    assert caught[0].filename == __file__
    with pytest.raises(OSError, match=r"There is no model\.safetensors"):
        learn(IMAGE, LABELS, steps=1, weights=tmp_path)
