"""k-means, mean shift, and the hill climbing that counts classes."""

import numpy as np
import pytest
from scipy import ndimage
from skimage import color, data
from synthetic import assert_connected, assert_numbered, frame_of, painted, patches, same_partition

import napari_gestalt as gestalt
from napari_gestalt.algorithms.clustering.hill_climbing import colour_classes
from napari_gestalt.algorithms.clustering.mean_shift import find_modes
from napari_gestalt.algorithms.clustering.weighted_points import Cloud, stratified_sample

TRUTH = patches()
both = pytest.mark.parametrize("method", [gestalt.kmeans, gestalt.mean_shift])


def agreement(labels, truth):
    return gestalt.metrics.covering(labels, [truth])


@both
@pytest.mark.parametrize("on", ["pixels", "superpixels"])
@pytest.mark.parametrize(("channels", "axes"), [(None, "YX"), (3, "YXS"), (2, "YXC"), (40, "YXC")])
def test_defaults_find_the_classes(method, on, channels, axes):
    labels = method(painted(TRUTH, channels, noise=4), axes=axes, on=on)
    assert labels.max() == 5
    assert agreement(labels, TRUTH) > 0.97


@both
def test_classes_rise_in_brightness_in_every_frame_and_plane(method):
    image = painted(TRUTH)
    stack = np.stack([image, image[::-1]])
    for labels in (method(stack, axes="TYX"), method(stack, axes="ZYX", per_plane=True)):
        assert np.array_equal(labels[0], labels[1, ::-1])
        assert (np.diff(ndimage.mean(image, labels[0], range(1, 6))) > 0).all()


@pytest.mark.parametrize(
    ("method", "options"),
    [(gestalt.kmeans, {}), (gestalt.kmeans, {"count": 2}), (gestalt.mean_shift, {})],
)
@pytest.mark.parametrize("height", [150, 2000])
def test_a_few_spots_in_a_large_field_get_a_class(method, options, height):
    random = np.random.default_rng(0)
    spots = np.zeros((1024, 1024))
    spots[tuple(random.integers(9, 1015, (2, 5)))] = 1
    spots = ndimage.gaussian_filter(spots, 1.5)
    spots /= spots.max()
    labels = method(random.normal(500, 10, spots.shape) + height * spots, **options)
    assert (labels[spots > 0.9] > 1).all()
    assert np.mean(labels[spots == 0] > 1) < 1e-4


@both
@pytest.mark.parametrize("position", [False, True])
def test_a_constant_image_or_noise_is_one_class(method, position):
    for image in (np.full((40, 50), 7), np.random.default_rng(0).normal(size=(80, 90))):
        assert (method(image, position=position) == 1).all()


@both
@pytest.mark.parametrize("on", ["pixels", "superpixels"])
def test_position_parts_objects_of_one_colour(method, on):
    truth = np.ones((90, 120), int)
    truth[10:30, 10:30], truth[55:80, 80:105] = 2, 3
    image = painted(np.minimum(truth, 2))
    assert method(image, on=on).max() == 2
    labels = method(image, on=on, position=True)
    assert_connected(labels)
    assert agreement(labels, truth) > 0.97


@both
@pytest.mark.parametrize("on", ["pixels", "superpixels"])
def test_position_follows_spacing_and_mask_in_a_volume(method, on):
    image = painted(patches((8, 30, 40)))
    mask = np.ones(image.shape, bool)
    mask[:, :, 18:22] = False
    labels, scaled = (
        method(image, position=True, on=on, mask=mask, spacing=(3 * unit, unit, unit))
        for unit in (1, 1e-6)
    )
    assert np.array_equal(labels, scaled)
    assert np.array_equal(labels > 0, mask)
    assert_numbered(labels)
    assert_connected(labels)


def test_a_count_is_met_unless_there_are_fewer_values():
    assert gestalt.kmeans(data.camera(), count=7).max() == 7
    assert same_partition(gestalt.kmeans(TRUTH, count=9), TRUTH)


def test_kmeans_has_the_inertia_of_scikit_learn():
    cluster = pytest.importorskip("sklearn.cluster")
    image = data.astronaut()[::2, ::2]
    lab, labels = color.rgb2lab(image).reshape(-1, 3), gestalt.kmeans(image, count=8).ravel()
    inertia = sum(lab[labels == k].var(axis=0).sum() * np.sum(labels == k) for k in range(1, 9))
    assert inertia < 1.02 * cluster.KMeans(8, n_init=3, random_state=0).fit(lab).inertia_


def test_modes_are_those_of_scikit_learn_and_weights_count_as_copies():
    cluster = pytest.importorskip("sklearn.cluster")
    random = np.random.default_rng(0)
    points = np.repeat([[0, 0], [9, 0], [3, 12]], [90, 60, 30], 0) + random.normal(size=(180, 2))
    weights = random.integers(1, 4, len(points))
    peer = cluster.MeanShift(bandwidth=4, bin_seeding=True).fit(np.repeat(points, weights, 0))
    modes = find_modes(Cloud(np.ascontiguousarray(points.T, np.float32), weights * 1.0), 4)
    np.testing.assert_allclose(modes, peer.cluster_centers_, atol=0.05)


def test_the_bandwidth_is_reported_and_is_in_lab_units():
    image = np.repeat(color.lab2rgb([[[40.0, 20, 0], [60, 20, 0]]] * 20), 10, axis=1)
    assert [gestalt.mean_shift(image, bandwidth=each).max() for each in (18, 22)] == [2, 1]
    report = gestalt.Report()
    labels = gestalt.mean_shift(painted(TRUTH), report=report)
    again = gestalt.mean_shift(painted(TRUTH), bandwidth=report.frames[0].bandwidth)
    assert np.array_equal(labels, again)


def test_too_narrow_a_bandwidth_is_refused():
    with pytest.raises(ValueError, match="too narrow"):
        gestalt.mean_shift(data.astronaut(), bandwidth=0.2)


@pytest.mark.parametrize("on", ["pixels", "superpixels"])
def test_texture_parts_stripes_from_grey_of_the_same_mean(on):
    y, x = np.indices((120, 200))
    image = 100 + np.where(x < 100, 50 * np.sin(y), 0)
    labels = gestalt.mean_shift(image, texture=True, on=on)
    assert agreement(labels, 1 + (x < 100)) > 0.85
    assert agreement(gestalt.mean_shift(image, on=on), 1 + (x < 100)) < 0.75


@pytest.mark.parametrize("seed", range(5))
def test_ripples_of_a_histogram_are_not_peaks(seed):
    image = painted(patches((200, 200), 2, seed), 3, noise=14, seed=seed)
    centres = colour_classes(frame_of(image, "YXC"))
    assert centres.shape == (2, 3)
    assert centres.dtype == np.float32


def test_many_classes_are_found_in_many_channels():
    truth = patches((200, 200), 12)
    assert len(colour_classes(frame_of(painted(truth, 40, noise=10), "YXC"))) == 12


def test_a_sample_stands_for_the_mask_and_keeps_rare_values():
    random = np.random.default_rng(0)
    values = random.normal(size=(2, 500_000)).astype(np.float32)
    inside = random.random(500_000) < 0.7
    rare = np.flatnonzero(inside)[[5, 999, 70_000]]
    values[1, rare] = 50
    chosen, weights = stratified_sample(values, inside, 4096)
    assert inside[chosen].all()
    assert weights.sum() == pytest.approx(inside.sum())
    assert weights[np.isin(chosen, rare)].tolist() == [1, 1, 1]


@both
@pytest.mark.parametrize("on", ["pixels", "superpixels"])
@pytest.mark.parametrize("shape", [(1, 2), (30, 1), (40, 50)])
def test_position_labels_all_of_a_ragged_mask(method, on, shape):
    mask = np.random.default_rng(1).random(shape) < 0.6
    labels = method(painted(patches(shape)), position=True, on=on, mask=mask)
    assert np.array_equal(labels > 0, mask)
    assert_numbered(labels)
    assert_connected(labels)


@both
def test_a_spot_in_one_of_many_channels_gets_a_class(method):
    truth = np.ones((256, 256), int)
    truth[:, 128:], truth[50:54, 50:54] = 2, 3
    image = np.random.default_rng(0).normal(100, 5, (40, *truth.shape))
    image[:39] += 60 * (truth == 2)
    image[39] += 400 * (truth == 3)
    assert same_partition(method(image, axes="CYX"), truth)
