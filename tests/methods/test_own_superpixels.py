from functools import partial

import numpy as np
import pytest
from synthetic import assert_numbered, frame_of, painted, patches

import napari_gestalt as gestalt
from napari_gestalt.algorithms.cuts.affinity import affinity_graph
from napari_gestalt.algorithms.regions.appearance import describe

TRUTH = patches((80, 100), 2, seed=3)
IMAGE = painted(TRUTH, channels=3)
Y, X = np.indices(TRUTH.shape)
# Tiles, parted along the true border. Some share a value, and values need not be small.
TILES = ((Y // 10 * 10 + X // 10) % 37 * 2 + TRUTH) * 2**33

methods = pytest.mark.parametrize(
    "method",
    [
        partial(gestalt.normalized_cut, count=2),
        gestalt.bipartition,
        partial(gestalt.bipartition, by="space"),
        gestalt.dbscan,
        partial(gestalt.dbscan, variant="plain", eps=5),
    ],
)


@methods
def test_given_superpixels_are_merged_and_never_cut(method):
    assert gestalt.metrics.covering(method(IMAGE, superpixels=TILES), TRUTH) > 0.99
    squares = Y // 10 * 10 + X // 10 + 1
    assert gestalt.metrics.asa(squares, method(IMAGE, superpixels=squares)) == 1


@methods
def test_label_0_is_outside(method):
    labels = method(IMAGE, superpixels=TILES * (Y > 19))
    assert_numbered(labels)
    assert np.array_equal(labels > 0, Y > 19)


@methods
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"superpixels": TILES[1:]}, "superpixels array has shape"),
        ({"superpixels": Y / 7}, "not whole"),
        ({"superpixels": TILES, "superpixel_count": 9}, "not both"),
    ],
)
def test_bad_superpixels_are_named(method, options, message):
    with pytest.raises(ValueError, match=message):
        method(IMAGE, **options)


def test_a_background_with_many_specks_keeps_the_graph_sparse():
    specks = np.zeros((1, 120, 120), np.int32)
    specks[0, ::3, ::3] = np.arange(1, 1601).reshape(40, 40)
    frame = frame_of(painted(patches((120, 120))))
    assert len(affinity_graph(frame, describe(frame, specks + 1)[0]).weights) == 2 * 1600
