import numpy as np
import pytest
from scipy.ndimage import gaussian_filter, zoom
from skimage.segmentation import find_boundaries

from napari_gestalt import metrics
from napari_gestalt.algorithms.merging.rounds import agglomerate
from napari_gestalt.algorithms.objects.membranes import prepare_membranes
from napari_gestalt.algorithms.pixels.normalize import fit_scaling, make_frame
from napari_gestalt.algorithms.pixels.ridges import ridge_scale
from napari_gestalt.algorithms.regions.shapes import typical_diameter
from napari_gestalt.samples import cells_3d


def frame_of(image, spacing=(1, 1, 1), mask=None):
    channels = np.array(image, np.float32, ndmin=4)
    inside = None if mask is None else np.array(mask, ndmin=3)
    scaling = fit_scaling([(channels, inside)], False)
    return make_frame(channels, inside, scaling, np.array(spacing, float), 1.0)


def cells(image, size=None, **options):
    tree = agglomerate(prepare_membranes(frame_of(image, **options), size)).whole_tree()
    return tree.labels(tree.steps()).reshape(image.shape)


def honeycomb(shape=(160, 160), side=32, noise=0.02, width=1.2):
    """Square cells within bright walls, and their labels."""
    places = np.indices(shape) // side
    truth = np.ravel_multi_index(places, [axis.max() + 1 for axis in places]) + 1
    walls = gaussian_filter(find_boundaries(truth).astype(float), width)
    return walls + np.random.default_rng(0).normal(0, noise, shape), truth


@pytest.mark.parametrize("noise", [0, 0.02, 0.15])
@pytest.mark.parametrize("scale", [0.5, 1, 2, 4])
def test_finds_cells_at_any_magnification(scale, noise):
    image, truth = honeycomb(noise=noise)
    labels = cells(zoom(image, scale, order=1))
    assert metrics.object_f1(labels, zoom(truth, scale, order=0)) > 0.95


def test_closes_gaps_under_uneven_light():
    image, truth = honeycomb()
    image[14:19, 28:36] = image[60:68, 78:83] = 0
    assert metrics.object_f1(cells((image + 0.3) * np.linspace(0.25, 1, 160)), truth) == 1


def test_vesicles_stay_in_their_cells():
    image, truth = honeycomb()
    spots = np.zeros_like(image)
    spots[12::32, 18::32] = spots[20::32, 10::32] = 8
    assert metrics.object_f1(cells(image + gaussian_filter(spots, 1.5)), truth) == 1


def test_a_mosaic_has_as_many_cells_in_each_tile():
    image, _ = honeycomb()
    mosaic = np.pad(image, 160, "wrap")
    mosaic[[159, 160, 319, 320]] = mosaic[:, [159, 160, 319, 320]] = 0.7
    assert cells(mosaic).max() == pytest.approx(9 * 25, rel=0.03)


def test_finds_walls_between_distant_planes():
    image, truth = honeycomb((72, 72, 72), side=24)
    assert metrics.object_f1(cells(image[::3], spacing=(3, 1, 1)), truth[::3]) > 0.95


@pytest.mark.parametrize("size", [None, 15 / 0.4])
def test_lone_cells_stay_apart_from_their_background(size):
    assert cells(cells_3d()[0][0], size, spacing=(2.5, 1, 1)).max() == 16 + 1


@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (200, 200), (12, 64, 64)])
@pytest.mark.parametrize("noise", [0, 1])
def test_an_empty_field_is_one_region(shape, noise):
    assert (cells(np.random.default_rng(1).normal(5, noise, shape)) == 1).all()


def test_shading_is_no_membrane():
    image = np.random.default_rng(1).normal(size=(200, 200)) + np.linspace(0, 20, 200)
    assert (cells(image) == 1).all()


def test_what_is_outside_the_mask_does_not_count():
    image, truth = honeycomb()
    mask = np.indices(image.shape)[1] < 80
    labels = cells(np.where(mask, image, 1e4), mask=mask)
    assert np.array_equal(labels > 0, mask)
    assert metrics.object_f1(labels, truth * mask) == 1


def test_a_larger_size_gives_fewer_cells_and_the_found_size_changes_nothing():
    image, _ = honeycomb()
    labels = cells(image)
    found = typical_diameter(frame_of(image), np.bincount(labels.ravel())[1:].astype(float))
    assert np.array_equal(cells(image, found), labels)
    assert cells(image, found / 3).max() > labels.max() > cells(image, 2 * found).max()


def test_the_scale_follows_the_width_of_the_walls():
    frames = [frame_of(honeycomb((256, 256), 64, width=width)[0]) for width in (2, 4)]
    thin, thick = (ridge_scale(f.values[0], None, f.spacing, f.noise) for f in frames)
    assert thick / thin == pytest.approx(2, rel=0.2)
