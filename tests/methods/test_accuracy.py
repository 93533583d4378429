"""Floors under the default results, on real images that come with scikit-image.

No truth here comes from our own output. Each is a count, a scikit-image recipe tuned to its one
image, or points that were model-labelled from the picture.
"""

import numpy as np
import pytest
from scipy import ndimage
from skimage import color, data, filters, measure, segmentation

import napari_gestalt as gestalt


def iou(first, second):
    return (first & second).sum() / (first | second).sum()


@pytest.fixture(scope="module")
def coins():
    """A watershed of the gradient, from markers at grey levels that suit this image."""
    image = data.coins()
    markers = np.select([image < 30, image > 150], [1, 2])
    found = ndimage.binary_fill_holes(segmentation.watershed(filters.sobel(image), markers) == 2)
    truth = measure.label(ndimage.binary_opening(found, iterations=5))
    assert truth.max() == 24
    return truth


@pytest.fixture(scope="module")
def glands():
    """Where the brown stain is, by colour deconvolution."""
    stain = filters.gaussian(color.rgb2hed(data.immunohistochemistry())[..., 2], 3)
    return stain > 0.025


@pytest.mark.parametrize("negative", [False, True])
def test_each_coin_is_one_object(coins, negative):
    labels = gestalt.dbscan(255 - data.coins() if negative else data.coins())
    assert labels.max() == 24
    overlaps = [
        iou(coins == coin, labels == np.bincount(labels[coins == coin]).argmax())
        for coin in range(1, 25)
    ]
    assert min(overlaps) > 0.88
    assert np.mean(overlaps) > 0.94


def test_superpixels_follow_the_coins(coins):
    assert gestalt.metrics.asa(gestalt.superpixels(data.coins(), count=400), coins + 1) > 0.99


def test_one_cell_is_found_among_ripples():
    image = data.cell()
    labels = gestalt.dbscan(image)
    assert labels.max() == 1
    assert iou(labels == 1, image > filters.threshold_otsu(image)) > 0.95


@pytest.mark.parametrize(
    ("name", "floor", "most_regions"),
    [
        ("bipartition", 0.90, 2),
        ("dbscan", 0.95, 8),
        ("kmeans", 0.91, 6),
        ("mean_shift", 0.92, 6),
        ("normalized_cut", 0.96, 8),
        ("nystrom", 0.93, 6),
        ("watershed", 0.95, 1000),
    ],
)
def test_glands_are_told_from_stroma(glands, name, floor, most_regions):
    labels = getattr(gestalt, name)(data.immunohistochemistry())
    assert labels.max() <= most_regions  # Enough regions would fit anything.
    assert gestalt.metrics.asa(labels + 1, glands + 1) > floor


# Model-labelled: the row and column of points within each thing.
PHOTOS = {
    "coffee": {
        "floor": [(20, 20), (60, 40)],
        "table": [(60, 500), (300, 550), (330, 40)],
        "saucer": [(200, 120), (220, 440)],
        "inside of the cup": [(60, 280), (80, 350)],
        "coffee": [(150, 260), (160, 320)],
    },
    "astronaut": {
        "hair": [(45, 230), (80, 170)],
        "face": [(125, 200), (125, 250)],
        "suit": [(280, 100), (300, 320)],
        "wall": [(50, 330), (170, 320)],
        "flag": [(60, 15), (90, 40)],
    },
}


@pytest.mark.parametrize(("name", "least_whole"), [("coffee", 3), ("astronaut", 4)])
def test_things_in_a_photo_share_no_region_and_most_are_whole(name, least_whole):
    labels = gestalt.dbscan(getattr(data, name)())
    found = {thing: {labels[at] for at in points} for thing, points in PHOTOS[name].items()}
    assert sum(len(regions) == 1 for regions in found.values()) >= least_whole, found
    assert len(set.union(*found.values())) == sum(map(len, found.values())), found
    assert labels.max() <= 45
